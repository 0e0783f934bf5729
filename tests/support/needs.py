"""What some tests need from outside. Without it they skip, except in CI, where they fail."""

import functools
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORPORA = Path(os.environ.get("STREAM_NB_CORPORA", ROOT.parent / "shared" / "corpora"))


def need(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_programs(*names):
    for name in names:
        need(shutil.which(name), f"{name} on the PATH")


def corpus_path(name):
    need((CORPORA / name).exists(), f"{name} in the folder STREAM_NB_CORPORA")
    return CORPORA / name


@functools.cache
def corpus_rows(name):
    with gzip.open(corpus_path(f"{name}.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]


def corpus(name, where=lambda row: True):
    """Texts and labels."""
    rows = list(filter(where, corpus_rows(name)))
    return [row["text"] for row in rows], [row["label"] for row in rows]
