"""The examples in the manual run, and its links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sysconfig
from urllib.parse import unquote

import pytest

from tests.support import ENCODER, ROOT, encoder, program

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
SETTING_UP = re.compile(r"^(make|pip)( .*)?$", re.M)


def name(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """The (language, line, code) of each block that is meant to run."""
    text = page.read_text(encoding="utf-8")
    blocks = [(found[1], text.count("\n", 0, found.start(2)), found[2]) for found in BLOCK.finditer(text)]
    return [block for block in blocks if block[0] in ("python", "pycon", "sh")]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A home and working folder in which the examples are both in `examples/` and at hand."""
    for copy in (tmp_path, tmp_path / "examples"):
        shutil.copytree(ROOT / "examples", copy, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("DECIBAN_MAIL_MODEL", "XDG_DATA_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name)
def test_examples_run(page, request, monkeypatch):
    if any(ENCODER in code for _, _, code in examples(page)):
        encoder()
        from huggingface_hub.constants import HF_HUB_CACHE

        monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)  # The scratch home would need a download of its own.
    request.getfixturevalue("scratch")
    namespace = {"__name__": "__main__"}
    for language, line, code in examples(page):
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, namespace, name(page), str(page), line)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            outcome = runner.run(session, clear_globs=False)
            assert outcome.attempted and not outcome.failed, f"{name(page)}, line {line}"
            namespace = session.globs
        else:
            words = [program("bash"), "-eux", "-c", SETTING_UP.sub("", code)]
            outcome = subprocess.run(words, stdin=subprocess.DEVNULL, timeout=600)
            assert outcome.returncode == 0, f"{name(page)}, line {line}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
