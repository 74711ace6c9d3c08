"""Speed and quality, measured. `docs/performance.md` says how to run and read them."""
