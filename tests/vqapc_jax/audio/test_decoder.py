"""Phone memos, videos, and files that hold more or less than they state."""

import io
import os
import socket
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from tests.helpers.audio import NOISE, SPEECH, save
from vqapc_jax.audio import read_audio
from vqapc_jax.audio.corpus import find_recordings
from vqapc_jax.audio.reading import duration_s, read_clips
from vqapc_jax.core import InputError

pytestmark = pytest.mark.usefixtures("scratch_folder")


SECONDS = len(SPEECH) / 16_000


def record(name, codec, rate=48_000, video=None, starts=(0,), options=None, **codec_options):
    """`SPEECH` at each of `starts`, beside a picture that lasts a second longer."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with av.open(name, "w", options=options) as file:
        sound = codec and file.add_stream(codec, rate, codec_options, layout="mono")
        packets = []
        if video:
            picture = file.add_stream(video, 25, width=16, height=16)
            for _ in range(round(25 * (starts[-1] + SECONDS + 1))):
                packets += picture.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), "u1")))
            packets += picture.encode()
        for start in starts if sound else ():
            samples = soxr.resample(SPEECH, 16_000, rate).astype("f4")
            for first in range(0, len(samples), 960):
                frame = av.AudioFrame.from_ndarray(
                    samples[None, first : first + 960], "flt", "mono"
                )
                frame.rate, frame.pts = rate, round(start * rate) + first
                packets += sound.encode(frame)
        file.mux(packets + (sound.encode() if sound else []))
    return Path(name)


def onset_s(samples):
    """Where `SPEECH` begins in these."""
    return (signal.correlate(samples, SPEECH).argmax() - len(SPEECH) + 1) / 16_000


def halve(path):
    os.truncate(path, path.stat().st_size // 2 + 1)


KINDS = {
    "memo.m4a": {"codec": "aac", "options": {"movflags": "faststart"}},
    "lossless.m4a": {"codec": "alac", "options": {"movflags": "faststart"}},
    "memo.aac": {"codec": "aac"},
    "memo.webm": {"codec": "libopus"},
    "memo.wma": {"codec": "wmav2", "b": "64000"},
    "video.mp4": {"codec": "aac", "video": "mpeg4"},
    "video.MOV": {"codec": "pcm_s16le", "video": "mpeg4"},
    "video.mkv": {"codec": "flac", "video": "mpeg4"},
    "video.avi": {"codec": "pcm_s16le", "video": "mpeg4"},
}


@pytest.mark.parametrize("name", KINDS)
def test_memos_and_videos_give_their_sound_on_time_and_half_of_one_is_refused(name):
    path = record(name, **KINDS[name])
    (recording,), samples = find_recordings(Path()), read_audio(path)
    assert (recording.duration_s, len(samples) / 16_000) == pytest.approx([SECONDS] * 2, abs=0.06)
    assert onset_s(samples) == pytest.approx(0, abs=0.05)
    halve(path)
    with pytest.raises(InputError, match=f"^{name}: .*cut short"):
        read_audio(path)


def test_sound_that_starts_late_or_pauses_keeps_the_videos_time():
    samples = read_audio(record("a.mkv", "pcm_s16le", video="mpeg4", starts=(1.5, 6)))
    assert onset_s(samples[:80_000]) == pytest.approx(1.5, abs=0.002)
    assert onset_s(samples[80_000:]) == pytest.approx(6 - 5, abs=0.002)
    assert onset_s(read_audio(record("a.mp4", "aac", video="mpeg4", starts=[2]))) == pytest.approx(
        2, abs=0.002
    )


def test_the_pauses_of_an_amr_memo_take_their_time():
    speech, comfort_noise, nothing = b"\x3c" + bytes(31), b"\x44" + bytes(5), b"\x7c"
    Path("a.amr").write_bytes(b"#!AMR\n" + 50 * speech + comfort_noise + 49 * nothing + 50 * speech)
    assert len(read_audio("a.amr")) == 3 * 16_000


def test_no_recording_of_a_folder_is_passed_over():
    save("day1/a.wav")
    record("day2/a.m4a", "aac")
    record("b.mp4", "aac", video="mpeg4")
    assert [each.name for each in find_recordings(".")] == ["b", "day1/a", "day2/a"]
    record("silent.mp4", None, video="mpeg4")
    with pytest.raises(InputError, match=r"silent\.mp4: has no sound track"):
        find_recordings(".")


PLAIN = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST"]


@pytest.mark.parametrize("format", [*PLAIN, "FLAC", "MP3", "OGG"])
def test_half_a_download_or_two_joined_files_are_not_taken_for_a_recording(format):
    content = save("a", NOISE, format=format).read_bytes()
    assert (len(read_audio("a")), duration_s("a")) == (len(NOISE), 4)
    halve(Path("a"))
    with pytest.raises(InputError, match=r"^a: is cut short"):
        read_audio("a")
    Path("a").write_bytes(2 * content)
    try:
        assert len(read_audio("a")) >= 2 * len(NOISE)
    except InputError as error:
        assert "joined" in str(error)


def test_an_ogg_file_is_refused_wherever_in_a_page_it_is_cut():
    content = save("a.ogg", NOISE).read_bytes()
    page = content.rindex(b"OggS")
    for length in [*range(page + 1, page + 40), len(content) - 1]:
        Path("a.ogg").write_bytes(content[:length])
        with pytest.raises(InputError, match="cut short"):
            find_recordings("a.ogg")


@pytest.mark.parametrize("format", ["FLAC", "OGG"])
def test_a_hole_in_the_middle_does_not_shift_what_follows(format):
    content = save("a", np.tile(NOISE, 3), format=format).read_bytes()
    Path("a").write_bytes(content[: len(content) // 3] + content[len(content) // 2 :])
    with pytest.raises(InputError, match="damaged"):
        read_audio("a")


def with_size(size, tail=b""):
    content = bytearray(save("a.wav", NOISE).read_bytes())
    content[40:44] = size.to_bytes(4, "little")
    Path("a.wav").write_bytes(content + tail)
    return "a.wav"


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_whose_size_was_never_written_is_whole(size):
    assert (len(read_audio(with_size(size))), duration_s("a.wav")) == (len(NOISE), 4)


def test_a_wav_whose_size_is_stale_is_refused_before_any_work():
    with pytest.raises(InputError, match=r"header is too short.* 1\.00 s.* 4\.00 s"):
        find_recordings(with_size(32_000))


@pytest.mark.parametrize(
    "tail",
    [b"LIST\x50\xc3\0\0" + b"x" * 50_000, b"ID3\3" + b"x" * 50_000, bytes(50_000)],
    ids=["chunk", "tag", "zeros"],
)
def test_what_follows_a_wavs_sound_is_not_taken_for_more(tail):
    assert len(read_audio(with_size(2 * len(NOISE), tail))) == len(NOISE)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_big_endian_wav_is_not_read_as_noise(subtype):
    path = save("a.wav", NOISE, subtype=subtype, endian="BIG")
    np.testing.assert_allclose(read_audio(path), NOISE, atol=1e-4)


@pytest.mark.parametrize("bytes_per_s", [16_000, 64_000])
def test_a_wrong_byte_rate_does_not_move_clips(bytes_per_s):
    content = bytearray(save("a.wav", NOISE).read_bytes())
    content[28:32] = bytes_per_s.to_bytes(4, "little")
    Path("a.wav").write_bytes(content)
    np.testing.assert_allclose(next(read_clips("a.wav", [(3, 4)])), NOISE[48_000:], atol=1e-4)


def test_tags_need_not_be_utf8():
    content = save("a.wav", NOISE).read_bytes()
    tags = b"LIST\x10\0\0\0INFOINAM\4\0\0\0n\xe9e\0"
    Path("a.wav").write_bytes(content[:36] + tags + content[36:])
    assert len(read_audio("a.wav")) == len(NOISE)


def test_a_wav_may_begin_with_a_tag():
    Path("b.wav").write_bytes(b"ID3\3\0\0\0\0\1\2" + bytes(130) + save("a.wav", NOISE).read_bytes())
    np.testing.assert_allclose(next(read_clips("b.wav", [(3, 4)])), NOISE[48_000:], atol=1e-4)
    halve(Path("b.wav"))
    with pytest.raises(InputError, match="cut short"):
        read_audio("b.wav")


@pytest.mark.parametrize("name", ["a.opus", "a.webm", "a.ogg"])
def test_a_piece_of_a_longer_recording_starts_at_its_own_beginning(name):
    whole = save("whole.ogg") if name == "a.ogg" else record("whole.opus", "libopus")
    with av.open(whole) as source, av.open(name, "w") as piece:
        stream = piece.add_stream_from_template(source.streams.audio[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.pts = packet.dts = packet.pts + round(15 / packet.time_base)
            packet.stream = stream
            piece.mux(packet)
    samples = read_audio(name)
    assert (duration_s(name), onset_s(samples)) == pytest.approx((SECONDS, 0), abs=0.03)


def test_joined_mpeg_streams_have_no_silence_where_their_clock_jumps():
    assert duration_s(record("a.ts", "aac", starts=[0, 3600])) == pytest.approx(
        2 * SECONDS, abs=0.1
    )


def test_a_hole_in_a_flac_without_a_length_is_refused():
    content = bytearray(save("a.flac", np.tile(NOISE, 3)).read_bytes())
    content[22:26] = bytes(4)  # STREAMINFO's count of samples
    Path("a.flac").write_bytes(content[: len(content) // 3] + content[len(content) // 2 :])
    with pytest.raises(InputError, match="damaged"):
        read_audio("a.flac")


def test_an_mp3_may_end_in_a_large_tag_or_lack_a_header():
    content = save("a.mp3", NOISE).read_bytes()
    Path("tagged.mp3").write_bytes(content + bytes(20_000) + b"APETAGEX" + bytes(24))
    assert duration_s("tagged.mp3") == pytest.approx(4, abs=0.05)
    record("bare.mp3", "libmp3lame", options={"write_xing": "0"}, flags="+qscale")
    assert duration_s("bare.mp3") == pytest.approx(SECONDS, abs=0.06)


@pytest.mark.parametrize("name", ["list.wav", "list.m3u8", "list.ffconcat"])
def test_a_playlist_opens_neither_a_file_nor_a_url(name):
    save("other.wav")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for playlist in [
            "ffconcat version 1.0\nfile other.wav\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}\n#EXT-X-ENDLIST\n",
        ]:
            Path(name).write_text(playlist)
            with pytest.raises(InputError, match="cannot be read as audio"):
                read_audio(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_is_never_taken_for_a_protocol():
    save("other.wav", NOISE)
    assert len(read_audio(save("concat:other.wav|other.wav"))) == len(SPEECH)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ALAW"])
def test_samples_equal_libsndfiles(subtype):
    path = save("a.wav", np.column_stack([NOISE, NOISE[::-1]]), subtype=subtype)
    expected = soundfile.read(io.BytesIO(path.read_bytes()))[0].mean(axis=1)
    np.testing.assert_allclose(read_audio(path), expected, atol=1e-6)
