"""Make the captions of `ground`'s demo: runs of the demo recording's digits, and drawings of them.

    python scripts/make_grounding_demo.py

The phones and their times are model-labelled, by PocketSphinx's forced alignment.
"""

from pathlib import Path

import matplotlib
import numpy as np
import pocketsphinx
from PIL import Image, ImageDraw, ImageFont

from launch.acquire import DEMO
from launch.acquire import DEMO as RECORDING
from rl.listeners.base import pcm16
from rl.task import DIGITS
from segmentation.formats.wrd import read_wrd
from vqapc_jax.audio.reading import read_clips
from vqapc_jax.core.json_lines import write_json_lines
from vqapc_jax.core.timebase import FRAMES_PER_SECOND
from vqapc_jax.intervals import Interval

FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono", "STIXGeneralBol")
SIDE, FEATURE_SIDE, COLUMNS = 32, 8, 20
WORDS, MARGIN_S = 3, 0.1


def draw(word: str, rng: np.random.Generator) -> Image.Image:
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{rng.choice(FONTS)}.ttf")
    image = Image.new("L", (SIDE, SIDE))
    font = ImageFont.truetype(file, rng.uniform(28, 34))
    ImageDraw.Draw(image).text((SIDE / 2, SIDE / 2), str(DIGITS.index(word)), 255, font, "mm")
    return image.rotate(rng.uniform(-12, 12), Image.Resampling.BICUBIC)


def time_phones(word: Interval, clip: np.ndarray) -> list[tuple[str, list[float]]]:
    decoder = pocketsphinx.Decoder(
        lm=None, bestpath=False, beam=0, wbeam=0, pbeam=0, loglevel="FATAL"
    )
    # The first pass places the word, and the second its phones.
    for prepare in (lambda: decoder.set_align_text(word.label), decoder.set_alignment):
        prepare()
        decoder.start_utt()
        decoder.process_raw(pcm16(clip), full_utt=True)
        decoder.end_utt()
    phones = [(p.name, p.start) for p in decoder.get_alignment().phones() if p.name != "SIL"]
    inner = [word.start_s - MARGIN_S + start / FRAMES_PER_SECOND for _, start in phones[1:]]
    # The word's own edges are known from the synthesis.
    room = 0.01 * np.arange(1, len(phones))
    inner = np.clip(inner, word.start_s + room, word.end_s - room[::-1])
    edges = np.round([word.start_s, *inner, word.end_s], 3).tolist()
    return [(name, edges[i : i + 2]) for i, (name, _) in enumerate(phones)]


def main() -> None:
    rng, words = np.random.default_rng(0), read_wrd(RECORDING.with_suffix(".wrd"))
    spans = [(word.start_s - MARGIN_S, word.end_s + MARGIN_S) for word in words]
    phones = list(map(time_phones, words, read_clips(RECORDING, spans)))
    images = [draw(word.label, rng) for word in words]
    corners = [(i % COLUMNS * SIDE, i // COLUMNS * SIDE) for i in range(len(words))]
    sheet = Image.new("L", (COLUMNS * SIDE, corners[-1][1] + SIDE))
    for image, corner in zip(images, corners, strict=True):
        sheet.paste(image, corner)
    sheet.quantize(8).save(DEMO.with_suffix(".png"), optimize=True)
    small = [np.ravel(image.resize((FEATURE_SIDE,) * 2)) for image in images]
    np.save(DEMO.with_suffix(".npy"), small)

    files = {"image": DEMO.with_suffix(".png").name, "features": DEMO.with_suffix(".npy").name}
    records = []
    for first in range(len(words) - WORDS + 1):
        said = range(first, first + WORDS)
        if len({words[i].label for i in said}) == WORDS:
            shown = rng.permutation(said).tolist()
            record = {
                "id": f"digits_{len(records)}",
                "concepts": [words[i].label for i in shown],
                "regions": [files | {"box": [*corners[i], SIDE, SIDE], "row": i} for i in shown],
                "audio": RECORDING.name,
                "span": [round(spans[said[0]][0], 3), round(spans[said[-1]][1], 3)],
                "phones": [name for i in said for name, _ in phones[i]],
                "times": [times for i in said for _, times in phones[i]],
                "alignment": [words[i].label for i in said for _ in phones[i]],
                "words": [list(words[i][1:]) for i in said],
            }
            records.append(record)
    write_json_lines(DEMO, records)


if __name__ == "__main__":
    main()
