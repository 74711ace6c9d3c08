"""The user's own arrays, their place beside the audio, and the codes that K-means gives them."""

import unicodedata

import jax
import numpy as np
import pytest

from tests.helpers.models import normal
from vqapc_jax import Audio, Clock, Frames, StoredFeatures, encode_corpus
from vqapc_jax.core import InputError
from vqapc_jax.encoding.codes import fit_codebook, with_codes

HIDDEN = normal(60, 4)


def read(folder, rate=50, names=None):
    stored = StoredFeatures(folder, rate, names)
    return list(stored.encode(stored.without_audio()))


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.save(path, HIDDEN.astype(">f8")),
        lambda path: np.save(path, np.asfortranarray(HIDDEN)),
        lambda path: np.save(path, HIDDEN[None]),
        lambda path: np.savez_compressed(path, HIDDEN),
        lambda path: np.savez(path, other=[1], hidden=HIDDEN),
    ],
)
def test_arrays_as_users_save_them_give_the_same_frames(tmp_path, save):
    (tmp_path / "speaker").mkdir()
    save(tmp_path / "speaker" / unicodedata.normalize("NFD", "né"))
    (frames,) = read(tmp_path, names=["né"])
    assert frames.hidden.dtype == np.float32 and (frames.hidden == HIDDEN).all()
    assert frames.interval(5, 10, "x") == ("né", 0.1, 0.2, "x")


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"hidden": HIDDEN.T}, "has 60 columns"),
        ({"hidden": HIDDEN[0]}, r"shape \(frames, size\)"),
        ({"hidden": HIDDEN.astype(int)}, "must hold floats"),
        ({"hidden": HIDDEN * np.float64(1e300)}, "not finite"),
        ({"hidden": np.array([None])}, "not a NumPy file of numbers"),
        ({"x": HIDDEN, "y": HIDDEN}, "no array named `hidden`, among x, y"),
        ({"hidden": HIDDEN, "codes": np.arange(59)}, "`codes` must be"),
        ({"hidden": HIDDEN, "codes": np.arange(60)}, "both have `codes`"),
        ({"hidden": HIDDEN, "frame_rate": 25}, "same frame_rate"),
        ({"hidden": HIDDEN, "version": 3}, "newer release"),
    ],
)
def test_a_bad_file_is_named(tmp_path, arrays, message):
    np.save(tmp_path / "a.npy", HIDDEN)
    np.savez(tmp_path / "b.npz", **arrays)
    with pytest.raises(InputError, match=rf"b\.npz: .*{message}"):
        read(tmp_path)


def test_a_batch_of_one_keeps_its_codes_and_a_float32_rate_is_the_same_rate(tmp_path):
    np.savez(tmp_path / "a", hidden=HIDDEN[None], codes=[range(60)], frame_rate=np.float32(49.95))
    assert read(tmp_path, 49.95)[0].codes.tolist() == [*range(60)]


def test_two_recordings_of_one_name_are_not_joined(tmp_path):
    np.save(tmp_path / "a.npy", HIDDEN)
    with pytest.raises(InputError, match="two recordings are named 'a'"):
        encode_corpus(StoredFeatures(tmp_path, 50), [Audio("a", None)] * 2, jax.random.key(0))


def test_a_rate_or_a_name_that_cannot_be_right_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", HIDDEN)
    with pytest.raises(InputError, match="state no frame_rate"):
        read(tmp_path, None)
    with pytest.raises(InputError, match=r"no \.npy or \.npz file for 'b'"):
        read(tmp_path, names=["a", "b"])
    with pytest.raises(InputError, match=r"last 0\.60 s .* audio lasts 1\.20 s"):
        list(StoredFeatures(tmp_path, 100).encode([Audio("a", [np.zeros(19_200)])]))


@pytest.mark.parametrize("rate", [12.5, 49.95, 200])
def test_each_piece_gets_the_frames_of_its_own_time(tmp_path, rate):
    times = (np.arange(round(25 * rate))[:, None] + 0.5) / rate
    np.save(tmp_path / "a.npy", times)
    audio = Audio("a", np.split(normal(400_000) / 9, 5))
    parts = encode_corpus(StoredFeatures(tmp_path, rate), [audio], jax.random.key(0), codes=2)
    np.testing.assert_allclose(np.concatenate([part.hidden for part in parts]), times, rtol=1e-6)
    assert len(parts) > 2
    for part in parts[1:]:
        assert part.hidden[0, 0] == pytest.approx(part.piece.first_frame / 100, abs=1 / rate + 0.01)


def test_codes_come_from_the_whole_stream_however_it_is_divided():
    centres = 9 * normal(3, 4)
    hidden = np.repeat(centres, 20_000, axis=0) + normal(60_000, 4)

    def stream(parts):
        return (Frames("a", 0, Clock(50), each) for each in np.split(hidden, parts))

    codebook = fit_codebook(stream(60), 3, jax.random.key(0))
    np.testing.assert_array_equal(codebook, fit_codebook(stream(1), 3, jax.random.key(0)))
    codes = np.concatenate([each.codes for each in with_codes(stream(3), codebook)])
    np.testing.assert_allclose(codebook[codes[::20_000]], centres, atol=0.1)
    assert (codes == ((hidden[:, None] - codebook) ** 2).sum(axis=2).argmin(axis=1)).all()
