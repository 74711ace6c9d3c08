"""Every connection here goes to a mock on loopback, whatever host the engine asks for."""

import http.server
import json
import socket
import ssl
import threading

import numpy as np
import pytest
import trustme

from rl.listeners import ListenerConfig, make_listener
from rl.listeners.online import ENGINES
from rl.task import Task
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval

SEGMENT, CLIP = Interval("a", 0.0, 1.0, "0"), np.sin(np.arange(8000, dtype=np.float32))
HOSTS = (
    "www.google.com",
    "api.wit.ai",
    "api.houndify.com",
    "*.api.cognitive.microsoft.com",
    "*.stt.speech.microsoft.com",
)
ANSWERS = {
    "google": {"result": [{"alternative": [{"transcript": "7"}]}]},
    "wit": {"_text": "seven"},
    "azure": {"RecognitionStatus": "Success", "NBest": [{"Display": "Seven.", "Confidence": 0.9}]},
    "houndify": {
        "Disambiguation": {"ChoiceData": [{"Transcription": "seven", "ConfidenceScore": 1}]}
    },
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        if self.headers["Transfer-Encoding"]:
            while self.rfile.read(int(self.rfile.readline(), 16) + 2) != b"\r\n":
                pass
        else:
            self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(f"{self.path} {self.headers}")
        self.send_response(self.server.status, "no such key: mine")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch, tmp_path):
    """A server that speaks only TLS, so plain HTTP fails."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*HOSTS).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.requests, server.status, server.answer = [], 200, {}
    loopback = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", server.server_address)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: loopback)
    monkeypatch.setattr("urllib.request._opener", None)
    for name, value in {"SSL_CERT_FILE": str(tmp_path / "ca.pem"), "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    for engine in ENGINES.values():
        for variable in engine.variables.values():
            monkeypatch.setenv(variable, "mine")
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ANSWERS)
def test_an_engine_is_asked_over_https_with_the_users_key(service, name):
    service.answer = ANSWERS[name]
    assert make_listener(ListenerConfig(name), Task()).hear(SEGMENT, CLIP) == "seven"
    assert "mine" in service.requests[0]


def test_no_transcript_is_no_word_but_a_failure_is_an_error_without_the_key(service):
    listener, service.answer = make_listener(ListenerConfig("google"), Task()), {"result": []}
    assert listener.hear(SEGMENT, CLIP) == ""
    service.status = 403
    with pytest.raises(InputError, match=r"google listener failed: .*no such key: \.\.\.$"):
        listener.hear(SEGMENT, CLIP)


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
