"""Every code block of the manual and every example runs.

A page's `python` blocks and its `ergodica …` commands run in order, in one empty folder. A block
that needs hardware or hours is fenced with `{skip}` after its language.
"""

import re
import runpy
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)(?: title=\"(\S+)\")?\n(.*?)^```", re.S | re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, command, registry, monkeypatch):
    text, module = page.read_text(), types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for language, title, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, str(page), "exec"), vars(module))
        elif title:
            Path(title).write_text(code)
        for words in re.findall(r"^ergodica (.*)", code.replace("\\\n", ""), re.M):
            status, _, errors = command(words.partition(" #")[0])
            assert status == 0, errors
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda e: e.name)
def test_example(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example), "--quick"])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
