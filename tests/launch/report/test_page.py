import base64
import html.parser
import io

import soundfile

from tests.helpers.commands import AWKWARD_NAME, QUICK, vqapc
from vqapc_jax.audio import corpus


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))


def test_the_report_is_self_contained_and_keeps_text_as_text(acquired):
    tags = Page(acquired / "report.html").tags
    assert all(a["src"].startswith("data:") for _, a in tags if "src" in a)
    assert not any("href" in attributes or "onclick" in attributes for _, attributes in tags)
    assert any(AWKWARD_NAME in attributes.get("title", "") for _, attributes in tags)
    counting = next(a["src"] for tag, a in tags if tag == "audio" and "controls" in a)
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(counting.split(",")[1])))
    assert len(samples) > 0.8 * rate and abs(samples).max() > 0.3


def test_the_report_reads_its_clips_in_one_pass(acquired, speech, tmp_path, monkeypatch):
    passes = []

    def read_segments(recordings, segments):
        passes.append(segments)
        return corpus.read_segments(recordings, segments)

    monkeypatch.setattr("launch.report.page.read_segments", read_segments)
    assert vqapc("acquire", *QUICK, **speech, checkpoint=acquired, out=tmp_path) == 0
    (segments,) = passes
    assert len(segments) > 10 and segments == sorted(segments)
