"""Every connection here goes to a mock on loopback, whatever host the engine asks for."""

import hashlib
import http.server
import io
import json
import socket
import ssl
import threading
import traceback
import types
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import numpy as np
import pytest
import soundfile
import trustme

from rl.listeners import ListenerConfig, listen, make_listener, open_cache
from rl.listeners.online import ENGINES
from rl.task import Task
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval

SEGMENT, CLIP = Interval("a", 0.0, 1.0, "0"), np.sin(np.arange(8000, dtype=np.float32))
KEY = "bWluZQ=="
HOSTS = (
    "www.google.com",
    "api.wit.ai",
    "api.houndify.com",
    "*.stt.speech.microsoft.com",
    "api.openai.com",
    "api.groq.com",
)
ANSWERS = {
    "google": b'{"result":[]}\n{"result":[{"alternative":[{"transcript":"7"}]}]}\n',
    "wit": {"_text": "seven"},
    "azure": {"RecognitionStatus": "Success", "NBest": [{"Display": "Seven."}]},
    "houndify": {"Status": "OK", "Disambiguation": {"ChoiceData": [{"Transcription": "seven"}]}},
    "openai": {"text": "Seven."},
    "groq": {"text": " Seven."},
}
NO_SPEECH = [
    ("google", {"result": []}),
    ("wit", {"_text": ""}),
    ("azure", {"RecognitionStatus": "NoMatch"}),
    ("azure", {"RecognitionStatus": "InitialSilenceTimeout"}),
    ("azure", {"RecognitionStatus": "BabbleTimeout"}),
    ("azure", {"RecognitionStatus": "Success", "NBest": []}),
    ("azure", {"RecognitionStatus": "Success", "DisplayText": ""}),
    ("houndify", {"Status": "OK", "Disambiguation": {"ChoiceData": [{"Transcription": ""}]}}),
    ("houndify", {"Status": "OK", "Disambiguation": {"ChoiceData": []}}),
    ("openai", {"text": ""}),
    ("groq", {"text": ""}),
]
NO_RESULT = [
    *((name, body) for name in ENGINES for body in (b"", b"<html>Sign in</html>", {})),
    ("google", {"result": [{"alternative": [{"confidence": 1}]}]}),
    ("google", b'{"result":[]}\n{"error":"busy"}'),
    ("wit", {"_text": None}),
    ("wit", {"_text": "", "error": "busy"}),
    ("azure", {"RecognitionStatus": "Error"}),
    ("azure", {"RecognitionStatus": "Success"}),
    ("houndify", {"Status": "Error", "Disambiguation": {"ChoiceData": []}}),
    ("houndify", {"Status": "OK", "Disambiguation": None}),
    ("openai", {"text": None}),
]


class Reply(NamedTuple):
    body: Any = b""
    status: int = 200
    retry_after: str | None = None
    reason: str | None = None


HANG_UP, SILENCE = Reply(status=0), Reply(status=1)


class Handler(http.server.BaseHTTPRequestHandler):
    """Gives the server's `replies` in turn, and the last for ever."""

    def do_POST(self):
        server = self.server
        server.upload = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append(f"{self.path} {self.headers}")
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        if reply is SILENCE:
            # An answer comes in the end, so that a client without a time limit fails its test.
            server.closing.wait(20)
            reply = Reply(status=418)
        if reply is HANG_UP or server.closing.is_set():
            return
        self.send_response(reply.status, reply.reason)
        if reply.retry_after:
            self.send_header("Retry-After", reply.retry_after)
        is_json = not isinstance(reply.body, bytes)
        self.send_header("Content-Type", "application/json" if is_json else "text/html")
        self.end_headers()
        self.wfile.write(json.dumps(reply.body).encode() if is_json else reply.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch, tmp_path):
    """A server that speaks only TLS, so plain HTTP fails. Waits are noted instead of made."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*HOSTS).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.requests, server.waits, server.closing = [], [], threading.Event()
    loopback = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", server.server_address)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: loopback)
    monkeypatch.setattr("urllib.request._opener", None)
    monkeypatch.setattr("tenacity.nap.time", types.SimpleNamespace(sleep=server.waits.append))
    for name, value in {"SSL_CERT_FILE": str(tmp_path / "ca.pem"), "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    for name, engine in ENGINES.items():
        monkeypatch.delenv(f"{name.upper()}_BASE_URL", raising=False)
        for variable in engine.variables.values():
            monkeypatch.setenv(variable, "north" if "REGION" in variable else KEY)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def hear(service, tmp_path):
    """Hear a clip as a new run would, through the cache, while the service gives `replies`."""

    def hear(name, *replies, clip=CLIP):
        service.replies = list(replies)
        service.requests.clear()
        with open_cache(tmp_path) as cache:
            (word,) = listen(make_listener(ListenerConfig(name), Task()), [SEGMENT], [clip], cache)
        return word

    return hear


@pytest.mark.parametrize("name", ENGINES)
def test_an_engine_is_asked_once_over_https_with_the_users_key(service, hear, name):
    assert hear(name, Reply(ANSWERS[name])) == "seven"
    (request,) = service.requests
    assert KEY in request or quote_plus(KEY) in request
    assert hear(name, HANG_UP) == "seven" and not service.requests


@pytest.mark.parametrize(("name", "body"), NO_SPEECH)
def test_no_speech_is_an_answer_and_is_cached(service, hear, name, body):
    assert hear(name, Reply(body)) == "" and len(service.requests) == 1
    assert hear(name, HANG_UP) == "" and not service.requests


@pytest.mark.parametrize(("name", "body"), NO_RESULT)
def test_a_reply_without_a_result_is_an_error_and_is_not_cached(service, hear, name, body):
    with pytest.raises(InputError, match=f"the {name} listener failed: its reply holds no result"):
        hear(name, Reply(body))
    assert len(service.requests) == 7
    assert hear(name, Reply(ANSWERS[name])) == "seven"


def test_google_is_not_asked_about_a_clip_that_could_not_be_encoded(service, hear, monkeypatch):
    monkeypatch.setattr("speech_recognition.audio.get_flac_converter", lambda: "false")
    with pytest.raises(InputError, match="could not encode"):
        hear("google", Reply({"result": []}))
    assert not service.requests


@pytest.mark.parametrize("name", ENGINES)
def test_passing_failures_are_retried_after_growing_waits(service, hear, name):
    date = "Fri, 01 Jan 2100 00:00:00 GMT"
    failures = [Reply(status=429), Reply(status=500), HANG_UP, Reply(status=503, retry_after=date)]
    failures += [Reply(status=429, retry_after="90"), Reply(status=408, retry_after="1")]
    assert hear(name, *failures, Reply(ANSWERS[name])) == "seven"
    assert list(map(int, service.waits)) == [1, 2, 4, 8, 90, 32]


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize(
    ("reply", "requests", "message"),
    [
        (Reply(status=503), 7, "503"),
        (Reply(status=401), 1, "401"),
        (Reply(status=429, retry_after="3600"), 1, "429.* wait of 3600 s"),
    ],
    ids=["down", "refused", "over the quota"],
)
def test_retries_are_bounded(service, hear, name, reply, requests, message):
    with pytest.raises(InputError, match=f"the {name} listener failed: HTTP Error {message}"):
        hear(name, reply)
    assert (len(service.requests), len(service.waits)) == (requests, requests - 1)


@pytest.mark.parametrize("name", ENGINES)
def test_a_silent_service_is_given_up_and_asked_again(service, hear, monkeypatch, name):
    monkeypatch.setattr("rl.listeners.services.TIMEOUT_S", 0.3)
    assert hear(name, SILENCE, Reply(ANSWERS[name])) == "seven"


@pytest.mark.parametrize("name", ENGINES)
def test_a_short_clip_is_padded_with_silence(service, hear, name):
    hear(name, Reply(ANSWERS[name]), clip=CLIP[1:201])
    start = service.upload.index(b"fLaC" if name == "google" else b"RIFF")
    samples, rate = soundfile.read(io.BytesIO(service.upload[start:]))
    assert len(samples) / rate > 0.1 and not samples[200:].any()
    np.testing.assert_allclose(samples[:200], CLIP[1:201] / 2, atol=1e-3)


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("status", [200, 403])
def test_an_error_is_one_short_line_without_the_key(hear, name, status):
    echo = f"no key {KEY} or {quote_plus(KEY)}"
    with pytest.raises(InputError, match=r"no key \.\.\. or \.\.\.") as caught:
        hear(name, Reply(f"{echo} \n {'and more ' * 99}".encode(), status, reason=echo))
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 400
    assert KEY.strip("=") not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("name", ENGINES)
def test_a_badly_pasted_key_is_trimmed_or_refused_but_never_shown(hear, monkeypatch, name):
    variable = next(iter(ENGINES[name].variables.values()))
    monkeypatch.setenv(variable, "first\nsecond")
    with pytest.raises(InputError, match=f"{variable} holds a character that no key has$"):
        hear(name, HANG_UP)
    monkeypatch.setenv(variable, f"{KEY}\r\n")
    assert hear(name, Reply(ANSWERS[name])) == "seven"


@pytest.mark.parametrize("name", ENGINES)
def test_of_what_0_2_0_stored_only_the_doubtful_is_asked_again(service, hear, tmp_path, name):
    identity = json.dumps([name, 1, Task().vocabulary]).encode()
    with open_cache(tmp_path) as cache:
        for clip, word in [(CLIP, "two"), (-CLIP, "")]:
            key = hashlib.sha256(identity + clip.tobytes()).digest()
            cache.execute("INSERT INTO heard VALUES (?, ?)", [key, word])
    assert hear(name, HANG_UP) == "two"
    expected = "" if name in ("openai", "groq") else "seven"
    assert hear(name, Reply(ANSWERS[name]), clip=-CLIP) == expected
    assert hear(name, HANG_UP, clip=-CLIP) == expected


@pytest.mark.parametrize("name", ENGINES)
def test_without_a_key_nothing_is_sent(service, monkeypatch, name):
    variable = next(iter(ENGINES[name].variables.values()))
    monkeypatch.delenv(variable)
    with pytest.raises(InputError, match=variable):
        make_listener(ListenerConfig(name), Task())
    assert not service.requests


def test_a_plain_http_address_is_refused(service, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{service.server_port}")
    with pytest.raises(InputError, match="https"):
        make_listener(ListenerConfig("openai"), Task())
