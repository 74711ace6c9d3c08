"""The hub here is a mock on loopback. Its files hold their own commit and name."""

import contextlib
import errno
import hashlib
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import huggingface_hub.constants
import pytest

from rl.listeners import ListenerConfig, make_listener
from rl.task import Task
from segmentation.multimodal.config import VOICES, SupervisedConfig
from segmentation.multimodal.datasets.voices import voice_files
from segmentation.multimodal.inputs.regions import load_resnet
from tests.helpers.paths import ROOT
from vqapc_jax.core import InputError
from vqapc_jax.core.pretrained import REVISIONS, model_files

OLD, NEW = "1" * 40, "2" * 40
WHISPER = ListenerConfig().whisper_model


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if "/resolve/" not in self.path:
            self.send_error(404)
            return b""
        revision, name = self.path.partition("/resolve/")[2].split("/", 1)
        commit = self.server.branches.get(revision, revision)
        content = f"{commit} {name}".encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.branches = [], {"main": OLD, "v2": NEW}
    address = f"http://127.0.0.1:{server.server_port}"
    # The library read its environment on import, so that serves only a new process.
    for name, value in {"HF_ENDPOINT": address, "HF_HOME": tmp_path, "no_proxy": "*"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    huggingface_hub.close_session()
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    huggingface_hub.close_session()
    server.shutdown()
    server.server_close()


def contents(paths):
    return [path.read_text() for path in paths]


@pytest.mark.parametrize(
    ("repository", "load"),
    [
        (WHISPER, lambda: make_listener(ListenerConfig(), Task())),
        (SupervisedConfig().resnet, lambda: load_resnet(SupervisedConfig().resnet)),
        ("rhasspy/piper-voices", lambda: voice_files(VOICES[0])),
    ],
)
def test_a_default_model_is_fetched_at_its_pin_and_only_once(hub, repository, load):
    def requests():
        hub.requests.clear()
        with contextlib.suppress(InputError):  # The mock's files are no models.
            load()
        return hub.requests

    places = {"/".join(path.split("/")[1:5]) for path in requests() if "/resolve/" in path}
    assert places == {f"{repository}/resolve/{REVISIONS[repository]}"}
    assert not requests()


@pytest.mark.parametrize(
    ("model", "commit"),
    [("my/model", OLD), ("my/model@v2", NEW), (f"my/model@{NEW}", NEW), (f"{WHISPER}@main", OLD)],
)
def test_a_named_model_stays_as_it_was_first_cached(hub, model, commit):
    expected = [f"{commit} deep/a", f"{commit} b"]
    assert contents(model_files(model, ["deep/a", "b"])) == expected
    hub.requests.clear()
    hub.branches = dict.fromkeys(hub.branches, "3" * 40)
    assert contents(model_files(model, ["deep/a", "b"])) == expected
    assert not hub.requests


def test_an_interrupted_download_ends_at_the_commit_that_it_began_with(hub):
    model_files("my/model", ["deep/a"])
    hub.branches["main"] = NEW
    assert contents(model_files("my/model", ["deep/a", "b"])) == [f"{OLD} deep/a", f"{OLD} b"]


def test_a_new_process_asks_nothing_about_a_pin_that_was_cached_as_main(hub):
    hub.branches["main"] = REVISIONS[WHISPER]
    huggingface_hub.hf_hub_download(WHISPER, "a")
    hub.requests.clear()
    script = (
        f"from vqapc_jax.core.pretrained import *; print(*model_files({WHISPER!r}, ['a']), end='')"
    )
    path = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)
    assert Path(os.fsdecode(path)).read_text() == f"{REVISIONS[WHISPER]} a"
    assert not hub.requests


def test_a_voice_takes_a_revision(hub):
    model = f"{NEW} en/en_US/john/medium/en_US-john-medium.onnx"
    assert contents(voice_files("en_US-john-medium@v2")) == [model, f"{model}.json"]


def test_the_users_own_files_need_no_hub(hub, tmp_path):
    folder, voice = tmp_path / "my@folder", tmp_path / "my@voice.onnx"
    folder.mkdir()
    voice.touch()
    assert model_files(folder, ["a"]) == model_files(str(folder), ["a"]) == [folder / "a"]
    assert voice_files(str(voice)) == [voice, tmp_path / "my@voice.onnx.json"]
    assert not hub.requests


def test_a_read_only_model_cache_names_the_variable_that_helps(monkeypatch):
    def download(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system", "home")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match=r"Read-only file system.*set HF_HOME"):
        model_files("nobody/nothing", ["model.safetensors"])
