"""Speed and quality, measured. `docs/results.md` says how to run and read them."""
