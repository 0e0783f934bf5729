import doctest
import re

import pytest

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["README.md", "docs/library.md", "stream_nb/model/classifier.py"])
def test_examples_run(name, tmp_path, monkeypatch):
    from stream_nb import TextClassifier

    monkeypatch.chdir(tmp_path)
    text = re.sub(r'```|"""', "", (ROOT / name).read_text())
    examples = doctest.DocTestParser().get_doctest(text, {"TextClassifier": TextClassifier}, name, name, 0)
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
