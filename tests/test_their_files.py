"""Files as users have them give the clean file's result, or one line that says why not."""

import csv
import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from test_commands import metrics, vqapc
from test_exchange import LONG
from test_released_formats import RELEASED

from rl.environment import make_environment
from rl.heard import Heard, read_heard, write_heard
from rl.listeners.base import pcm16
from rl.listeners.reference import task_word
from rl.task import Task
from segmentation.alignments import read_alignment
from segmentation.labels import without_silence
from segmentation.speech import find_speech
from segmentation.wrd import read_wrd, write_wrd
from vqapc_jax.audio import check_decodes, read_audio, read_clips
from vqapc_jax.corpus import Recording, find_recordings, read_pieces
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig
from vqapc_jax.files import read_lines
from vqapc_jax.intervals import Interval
from vqapc_jax.overlaps import OverlapIndex
from vqapc_jax.timebase import boundary_seconds

SPEECH, _ = soundfile.read(RELEASED / "words.flac")
WORDS = read_wrd(RELEASED / "words.wrd")
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 64_000)
SEGMENT = [f"--checkpoint={RELEASED / 'train'}", "--method=tp", "--penalty=1"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, samples=SPEECH, rate=16_000, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, samples, rate, **options)
    return Path(name)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("name", "kind", "rate", "gains"),
    [
        ("a.wav", "WAV PCM_U8", 16_000, [1]),
        ("a.WAV", "WAV PCM_24", 96_000, [1, 1]),
        ("a.wav", "WAVEX PCM_32", 48_000, [0, 1]),
        ("a.wav", "WAV ULAW", 8_000, [1]),
        ("quiet.wav", "WAV FLOAT", 22_050, [1e-4]),
        ("integer_scale.wav", "WAV DOUBLE", 16_000, [2**31]),
        ("clipped.wav", "WAV PCM_16", 16_000, [6]),
        ("opposite_signs.wav", "WAV PCM_16", 16_000, [1, -1]),
        ("a.Flac", "FLAC PCM_24", 44_100, [1, 0]),
        ("a.ogg", "OGG VORBIS", 32_000, [1]),
        ("a.opus", "OGG OPUS", 48_000, [1]),
        ("a.MP3", "MP3 MPEG_LAYER_III", 44_100, [1, 1]),
        ("a.sph", "NIST PCM_16", 16_000, [1]),
        ("timit.WAV", "NIST PCM_16", 16_000, [1]),
        ("a.caf", "CAF PCM_16", 16_000, [1]),
    ],
)
def test_each_kind_of_audio_gives_the_words_where_they_are(name, kind, rate, gains):
    format, subtype = kind.split()
    samples = soxr.resample(SPEECH, 16_000, rate)[:, None] * gains
    save(f"audio/{name}", samples, rate, format=format, subtype=subtype)
    (piece,) = read_pieces(find_recordings("audio"), FeatureConfig())
    found = [Interval("words", *map(boundary_seconds, s.tolist()), "") for s in find_speech(piece)]
    assert [OverlapIndex(WORDS).whole_word(segment) for segment in found] == WORDS
    # The listener is given the same word, at whatever level.
    (clip,) = read_clips(Path("audio", name), [(0.25, 0.5)])
    assert abs(np.corrcoef(clip, SPEECH[4000:8000])[0, 1]) > 0.8


def test_samples_that_would_overflow_a_spectrum_are_refused():
    with pytest.raises(InputError, match=r"a\.wav: .*far beyond full scale"):
        read_audio(save("a.wav", SPEECH * 1e20, subtype="FLOAT"))


def test_a_pipe_is_refused_without_waiting_for_it():
    os.mkfifo("a.wav")
    with pytest.raises(InputError, match=r"a\.wav: is a folder, pipe or device"):
        find_recordings(Path())


def test_one_error_names_the_unreadable_files_and_counts_them():
    for number in range(100):
        save(f"{number:02}.wav", NOISE[:10])
    Path("03.wav").write_bytes(b"")
    Path("97.wav").write_bytes(b"<html>" * 20)
    with pytest.raises(InputError, match=r"^2 files .*: 03.wav: .*empty \| 97.wav: .*as audio"):
        find_recordings(Path())
    for number in range(50):
        Path(f"{number:02}.wav").write_bytes(b"")
    with pytest.raises(InputError, match=r"^51 files .* 19\.wav: [^|]*\| and 31 more$"):
        find_recordings(Path())
    damaged = [save(name, [np.nan], subtype="FLOAT") for name in ("x.wav", "y.wav")]
    with pytest.raises(InputError, match=r"^2 files .*x\.wav: .*y\.wav: "):
        check_decodes(damaged)


def test_librispeech_is_read_as_it_comes_and_through_kaldis_list():
    names = ["19-198-0000", "19-198-0001", "26-495-0000"]
    paths = [Path("LibriSpeech/dev", *name.split("-")[:2], f"{name}.flac") for name in names]
    for path in paths:
        save(path, NOISE[:1600])
        path.with_name(f"{path.stem[:-5]}.trans.txt").write_text("19-198-0000 WORDS")
    Path("LibriSpeech/README.TXT").write_text("text")
    expected = [Recording(name, path, 0.1) for name, path in zip(names, paths, strict=True)]
    assert find_recordings("LibriSpeech") == expected

    forms = ["{} {}", " {}   {} ", "{}\t{}"]
    lines = [form.format(*each) for form, each in zip(forms, expected, strict=True)]
    Path("wav.scp").write_text("\n".join(lines))
    assert find_recordings("wav.scp") == expected
    paths[0].unlink()
    paths[2].unlink()
    with pytest.raises(InputError, match=r"wav.scp:1: .*0000.flac: No such .*wav.scp:3: "):
        find_recordings("wav.scp")


def test_blips_and_silence_give_no_words_and_leave_their_neighbours_alone(capsys):
    save("alone/b.wav")
    save("mixed/b.wav")
    for name, samples in {"a": NOISE[:100], "c": np.zeros(16_000), "d": NOISE[:0]}.items():
        save(f"mixed/{name}.wav", samples)
    for folder in ("alone", "mixed"):
        flags = ["--frame_cost=log_probability", *SEGMENT]
        assert vqapc("segment", *flags, audio=folder, out=f"{folder}_words") == 0
    for name in ("words.wrd", "units.wrd"):
        assert read_wrd(f"mixed_words/{name}") == read_wrd(f"alone_words/{name}") != []
    assert metrics(Path("mixed_words"))["recordings_without_words"] == ["a", "c", "d"]
    assert capsys.readouterr().out.count("No words in") == 1
    assert vqapc("encode", SEGMENT[0], audio="mixed", out="states") == 0
    states = [np.load(f"states/{name}.npz")["hidden"] for name in "abcd"]
    assert [len(each) for each in states] == [0, 251, 98, 0]
    assert all(np.isfinite(each).all() for each in states)


def test_names_survive_every_output_and_match_however_accents_are_encoded():
    files = ["x/née 1.5.wav", "x/née 1.5.flac", "=Zoë, -2.WAV", f"{'é' * 80}{'n' * 5}.wav"]
    names = ["x/née 1.5.wav", "x/née 1.5.flac", "=Zoë, -2", files[3][:-4]]
    for file in files:
        save(decomposed(f"audio/{file}"))
    write_wrd(Path("truth.wrd"), [w._replace(recording=name) for name in names for w in WORDS])
    assert vqapc("segment", *SEGMENT, audio="audio", reference="truth.wrd", out="run") == 0
    words = read_wrd("run/words.wrd")
    assert {word.recording for word in words} == set(map(decomposed, names))

    assert (
        vqapc("export", found="run/words.wrd", audio="audio", format="textgrid,clips", out="e") == 0
    )
    assert len(list(Path("e/clips").rglob("*.wav"))) == len(words)
    for out, reference, found, score in [
        ("a", "e/textgrids", "run/words.wrd", 1),
        ("b", "run/words.wrd", "e/textgrids", 1),
        ("c", "truth.wrd", "e/textgrids", metrics(Path("run"))["boundary_f"]),
    ]:
        assert vqapc("evaluate", reference=reference, found=found, out=out) == 0
        assert (metrics(Path(out))["recordings"], metrics(Path(out))["boundary_f"]) == (4, score)


def test_text_that_is_not_utf8_is_refused_at_its_line():
    Path("a.wrd").write_bytes(b"a 0 1 x\r\n" * 2000 + "a 1 2 é".encode("cp1252"))
    with pytest.raises(InputError, match=r"a\.wrd:2001: not UTF-8"):
        read_lines("a.wrd")


def test_a_tier_is_found_in_any_letter_case_and_all_bad_textgrids_are_named():
    Path("a.TextGrid").write_text(LONG)
    assert without_silence(read_alignment(Path(), "WÖRTER")) == [("a", 0.5, 1.25, 'ʃa "b" c')]
    for name in "bc":
        Path(f"{name}.TextGrid").write_text("notes")
    with pytest.raises(InputError, match=r"^2 files .*b\.TextGrid: .*c\.TextGrid: "):
        read_alignment(Path())


def test_heard_is_read_as_a_spreadsheet_or_a_table_library_saves_it():
    header = "\ufeff\r\n Recording\tSTART\tend \tcluster\theard\tversion\tnotes\r\n"
    rows = 'a b\t0\t1\t3\t ʃa \t1.0\t"two\r\nlines"\r\n\t\t\r\n\r\na b\t1\t2.5\t4\r\n'
    Path("heard.tsv").write_bytes((header + rows).encode())
    assert read_heard(Path("heard.tsv")) == [(("a b", 0, 1, "3"), "ʃa"), (("a b", 1, 2.5, "4"), "")]


def test_a_stray_quote_does_not_swallow_rows():
    Path("heard.tsv").write_text(
        'recording start end cluster heard\na 0 1 3 "one\na 1 2 3 two\n'.replace(" ", "\t")
    )
    with pytest.raises(InputError, match=r"heard\.tsv:2: .*quotation mark"):
        read_heard(Path("heard.tsv"))


def test_no_cell_of_heard_is_a_formula():
    names = ["=1+1", "-dQw4", "+1", "@a", "'=1", "plain"]
    rows = [Heard(Interval(name, 0, 1, "0"), word) for name in names for word in ("", "=a", "'em")]
    write_heard(Path("heard.tsv"), rows)
    table = list(csv.reader(read_lines("heard.tsv"), delimiter="\t"))
    assert not [cell for row in table for cell in row if cell.startswith(tuple("=+-@"))]
    assert table[-1] == ["plain", "0.0000", "1.0000", "0", "'em", "1"]
    assert read_heard(Path("heard.tsv")) == rows


def test_task_words_match_in_any_letter_case_and_encoding_of_accents(unchecked_shapes):
    task, other = Task(("CAFÉ", decomposed("thé"))), [decomposed("Café"), "THÉ", "the"]
    assert [task.match(word) for word in other] == ["café", "thé", ""]
    assert [task_word(task, word) for word in other] == ["café", "thé", ""]
    assert make_environment("standard", task, other).words.tolist() == [0, 1, -1]
    with pytest.raises(InputError, match="not the string 'yes'"):
        Task("yes")


@pytest.mark.parametrize("clip", [np.ones((800, 2), np.float32), np.ones(800, np.uint8)])
def test_a_listener_refuses_an_array_that_is_not_mono_floats(clip):
    with pytest.raises(InputError, match="one-dimensional float"):
        pcm16(clip)
