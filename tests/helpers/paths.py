"""The checkout, and flags that use what release 0.1.0 stored."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "released" / "0.1.0"
SEGMENT = [f"--checkpoint={RELEASED / 'train'}", "--method=tp", "--penalty=1"]
SWEEP = ["--heard=acquire/heard.tsv", "--task=eight,two", "--seeds=2", "--episodes=3"]
