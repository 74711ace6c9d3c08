"""Print captions with 20% phone errors, for the row of docs/results.md.

python -m benchmarks.phone_errors captions.jsonl > noisy.jsonl
"""

import json
import sys
from pathlib import Path

import numpy as np

from vqapc_jax.core.files import read_lines

_SHARES = {"kept": 0.8, "replaced": 0.12, "deleted": 0.04, "followed": 0.04}


def main(path: str) -> None:
    captions, rng = [json.loads(line) for line in read_lines(Path(path))], np.random.default_rng(0)
    phones = sorted({phone for caption in captions for phone in caption["phones"]})
    for caption in captions:
        heard = []
        for phone, concept in zip(caption["phones"], caption["alignment"], strict=True):
            other = str(rng.choice([each for each in phones if each != phone]))
            fates = [phone], [other], [], [phone, other]
            heard += [(each, concept) for each in fates[rng.choice(4, p=[*_SHARES.values()])]]
        caption["phones"], caption["alignment"] = zip(*heard, strict=True)
        print(json.dumps(caption))


if __name__ == "__main__":
    main(*sys.argv[1:])
