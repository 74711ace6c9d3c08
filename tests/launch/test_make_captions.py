import gzip
import sys
from types import SimpleNamespace

import numpy as np
import soundfile
from PIL import Image

from launch import make_captions
from rl.task import DIGITS
from segmentation.formats.wrd import read_wrd
from segmentation.multimodal.captions import read_captions
from segmentation.multimodal.datasets import voices
from segmentation.multimodal.grounder import check_files
from segmentation.multimodal.inputs.regions import GivenVectors
from tests.helpers.captions import RECORDING, run, write
from vqapc_jax.audio import read_audio
from vqapc_jax.audio.reading import read_clips


def test_mnist_captions_keep_clips_and_images_apart(tmp_path):
    labels, words = np.arange(30, dtype=np.uint8) % 10, read_wrd(RECORDING.with_suffix(".wrd"))
    images = np.arange(30, dtype=np.uint8).repeat(4).reshape(30, 2, 2)
    for name, array in (("t10k-images-idx3", images), ("t10k-labels-idx1", labels)):
        header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
        (tmp_path / f"{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    chosen = sorted(w for digit in DIGITS for w in [w for w in words if w.label == digit][:2])
    clips = read_clips(RECORDING, [(w.start_s - 0.1, w.end_s + 0.1) for w in chosen])
    for index, (word, clip) in enumerate(zip(chosen, clips, strict=True)):
        (folder := tmp_path / "clips" / word.label).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{index}.wav", clip, 16000)
    flags = f"--mnist={tmp_path}", f"--clips={tmp_path / 'clips'}", "--count=20", "--held_out=0.4"
    run(make_captions, tmp_path / "out", *flags)
    pixels, sounds = [], []
    for part in ("captions", "held_out"):
        captions = read_captions(tmp_path / "out" / f"{part}.jsonl")
        check_files(captions)
        rows = np.concatenate([own.values for own in GivenVectors("features", {}).encode(captions)])
        assert [DIGITS[int(row[0]) % 10] for row in rows] == [n for c in captions for n in c.names]
        assert any(c.names != tuple(w.concept for w in c.reference.words) for c in captions)
        pixels.append(set(rows[:, 0]))
        sounds.append({read_audio(caption.audio)[:1600].tobytes() for caption in captions})
    assert not pixels[0] & pixels[1] and not sounds[0] & sounds[1]


class Voice:
    """Like Piper's, it gives 50 ms to each symbol. Its sound is the letter's code."""

    def synthesize(self, text, config, include_alignments):
        symbols = f"^\u02c8{text}$"
        parts = [SimpleNamespace(phoneme=symbol, num_samples=800) for symbol in symbols]
        sound = np.float32([ord(symbol) / 1000 for symbol in symbols]).repeat(800)
        yield SimpleNamespace(phoneme_alignments=parts, audio_float_array=sound, sample_rate=16000)


def test_coco_captions_have_the_times_of_their_phones(tmp_path, monkeypatch):
    monkeypatch.setattr(voices, "load_voice", lambda name, seed: Voice())
    monkeypatch.setitem(sys.modules, "piper", SimpleNamespace(SynthesisConfig=dict))
    (tmp_path / "images").mkdir()
    Image.new("RGB", (99, 99)).save(tmp_path / "images" / "p.jpg")
    names = {1: "az", 2: "zaz", 3: "tiny"}
    boxes = [(c, [i, c, 50, 5 if c == 3 else 50]) for c in names for i in range(10)]
    content = {
        "categories": [{"id": number, "name": name} for number, name in names.items()],
        "images": [{"id": 7, "file_name": "p.jpg"}],
        "annotations": [{"image_id": 7, "category_id": c, "bbox": box} for c, box in boxes],
    }
    path = write(tmp_path / "instances.json", [content])
    flags = f"--coco={path}", "--count=5", "--regions=2", "--takes=2"
    assert run(make_captions, tmp_path / "out", *flags)["classes"] == 2
    check_files(captions := read_captions(tmp_path / "out" / "captions.jsonl"))
    for caption in captions:
        assert caption.names == tuple(names[region.box[1]] for region in caption.regions)
        assert "".join(caption.phones) == "".join(w.concept for w in caption.reference.words)
        levels = read_audio(caption.audio)[(np.array(caption.times) @ [4000, 12000]).astype(int)]
        size = len(caption.reference.words[0].concept)
        for part in (slice(size), slice(size, None)):
            ratios = levels[part] / [*map(ord, caption.phones[part])]
            np.testing.assert_allclose(ratios, ratios[0], rtol=0.02)
