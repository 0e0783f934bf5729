import doctest
import importlib
import re

import pytest

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


WITH_EXAMPLES = [
    path for path in [*PAGES, *sorted(ROOT.glob("stream_nb/**/*.py"))] if ">>> " in path.read_text()
]


@pytest.mark.parametrize("name", [str(path.relative_to(ROOT)) for path in WITH_EXAMPLES])
def test_examples_run(name, tmp_path, monkeypatch):
    names = {} if name.endswith(".md") else vars(importlib.import_module(name[:-3].replace("/", ".")))
    monkeypatch.chdir(tmp_path)
    text = re.sub(r'```|"""', "", (ROOT / name).read_text())
    examples = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text())]
    assert links
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], link
