"""The manual's links lead somewhere, and its commands have real flags."""

import importlib
import re
import shlex

import pytest

from launch.harness.flags import Flags
from launch.harness.usage import COMMANDS
from launch.options import CommonFlags
from tests.helpers.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)


def test_the_readme_lists_every_page_and_the_manual_every_command():
    listed, commands = ((ROOT / name).read_text() for name in ("README.md", "docs/commands.md"))
    assert not [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in listed]
    assert not [command for command in COMMANDS if f"`{command}`" not in commands]


def test_every_command_in_the_manual_parses():
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    lines = re.findall(r"^(?:\.venv/bin/)?vqapc (.*?)&?$", text, re.MULTILINE)
    assert len(lines) > 20
    for name, *arguments in (shlex.split(line, comments=True) for line in lines):
        command = importlib.import_module(f"launch.{name}").COMMAND
        Flags([CommonFlags, *command.configs]).parse(arguments)
