import jax
import numpy as np
import pytest
import soxr

from launch.acquire import DEMO
from segmentation import find_words
from segmentation.formats.wrd import read_wrd
from segmentation.lexicon import LexiconConfig, find_lexicon
from segmentation.metrics import score_words
from vqapc_jax.audio import read_audio
from vqapc_jax.audio.corpus import find_recordings, read_pieces
from vqapc_jax.core import InputError
from vqapc_jax.features import FeatureConfig

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("digits.flac", {"whole_word_f": 0.95, "boundary_f": 0.45, "lexicon_ari": 0.6}),
        ("gapless.flac", {"whole_word_f": 0.9, "token_f": 0.55, "lexicon_ari": 0.5}),
        ("commands.flac", {"whole_word_f": 0.95}),
        # These two have no model's states here, and guard what is reached without them.
        ("read_speech", {"boundary_f": 0.47, "token_f": 0.14}),
        ("mboshi", {"boundary_f": 0.29, "token_f": 0.07}),
    ],
)
def test_scores_on_real_speech(data, name, least):
    path = data / "recordings" / name
    pieces = list(read_pieces(find_recordings(path), FeatureConfig()))
    config = LexiconConfig(embedding_rounds=2 * ("lexicon_ari" in least))
    scores = score_words(
        read_wrd(path.with_suffix(".wrd")), find_lexicon(pieces, config, KEY).words
    )
    assert all(scores[measure] >= bound for measure, bound in least.items()), scores


def test_find_words_takes_any_rate_and_refuses_other_arrays():
    samples = soxr.resample(read_audio(DEMO)[: 20 * 16000], 16000, 44100)
    truth = [word for word in read_wrd(DEMO.with_suffix(".wrd")) if word.end_s < 20]
    words = find_words(samples, 44100, LexiconConfig(embedding_rounds=0), name=DEMO.stem)
    assert score_words(truth, words)["whole_word_f"] > 0.9
    for bad in ((samples[:, None], 44100), (samples.astype(np.int16), 44100), (samples, 44)):
        with pytest.raises(InputError, match="sample"):
            find_words(*bad)
