from collections import Counter

import numpy as np

from segmentation.formats.wrd import read_wrd
from tests.helpers.commands import metrics, vqapc
from vqapc_jax.audio import read_audio


def test_make_recording_follows_section_5_1(data, tmp_path):
    assert (
        vqapc(
            "make_recording",
            clips=data / "speech_commands",
            words="six,two",
            per_word=10,
            out=tmp_path,
        )
        == 0
    )
    words, samples = read_wrd(tmp_path / "recording.wrd"), read_audio(tmp_path / "recording.flac")
    assert Counter(word.label for word in words) == {"six": 10, "two": 10}
    assert [word.label for word in words] != sorted(word.label for word in words)
    assert metrics(tmp_path)["noises"] == 2 and 19 < len(samples) / 16000 <= 22
    assert 0.3 < np.median([word.end_s - word.start_s for word in words]) < 0.7
    inside = np.zeros(len(samples), bool)
    for word in words:
        inside[round(word.start_s * 16000) : round(word.end_s * 16000)] = True
    assert np.median(abs(samples[inside])) > 3 * np.median(abs(samples[~inside]))
