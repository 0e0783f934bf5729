"""Real labelled text, and streams of any length that are made from it."""

import functools
import gzip
import itertools
import json
import random
import re
import tarfile
from collections import Counter, defaultdict

SPAM_CORPORA = ["sms", "enron1", "enron2", "enron3", "enron4", "spamassassin"]
ALL_CORPORA = [*SPAM_CORPORA, "zh_waimai", "20news", "agnews_test", "crisislex26"]

_HEAPS_EXPONENT = 0.6
_WORD = re.compile(r"(\w+)")


@functools.cache
def read_mail_corpus(path):
    """Raw mails in order of arrival, from an archive whose `order.tsv` has each one's file and label."""
    with tarfile.open(path) as archive:
        files = {
            one.name.removeprefix("./"): archive.extractfile(one).read() for one in archive if one.isfile()
        }
    rows = [line.split("\t") for line in files["order.tsv"].decode().splitlines()]
    return [files[row[0]].decode(errors="surrogateescape") for row in rows], [row[1] for row in rows]


def read_corpus(folder, name, where=None):
    """`sms:100000` is that many messages of its `endless` stream."""
    name, _, length = name.partition(":")
    if length:
        pairs = itertools.islice(endless(*read_corpus(folder, name)), int(length))
        return tuple(map(list, zip(*pairs, strict=True)))
    if name == "spamassassin":
        return read_mail_corpus(folder / f"{name}.tar.xz")
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        rows = list(filter(where, map(json.loads, lines)))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def endless(texts, labels):
    """Texts and labels that do not repeat, so that no cache is flattered.

    Each joins halves of two real texts of one class. Words that the corpus has only once take endings from a
    growing set, so that the vocabulary grows with the stream as a real one does (Heaps' law).
    """
    choose, halves = random.Random(0), defaultdict(list)
    seen = Counter(word for text in texts for word in _WORD.findall(text.lower()))

    def pieces(text):
        marked = _WORD.sub(lambda word: word[0] + "\0" * (seen[word[0].lower()] == 1), text)
        return marked.split("\0")

    for text, label in zip(texts, labels, strict=True):
        middle = text.rfind(" ", 0, len(text) // 2) + 1 or len(text) // 2
        halves[label].append((pieces(text[:middle]), pieces(text[middle:])))
    for turn in itertools.count(1):
        endings = [_letters(number) for number in range(int(turn**_HEAPS_EXPONENT))]
        for label in labels:
            (first, _), (_, second) = choose.choices(halves[label], k=2)
            yield choose.choice(endings).join(first) + choose.choice(endings).join(second), label


def _letters(number):
    return _letters(number // 26) + chr(ord("a") + number % 26) if number else ""
