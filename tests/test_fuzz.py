"""Our own parsers on hostile input, with the kernels' bounds checks on."""

import random
import struct
import subprocess
import sys
import tracemalloc
import zlib
from contextlib import suppress

import msgspec
import numpy as np
import pytest
import zstandard

from stream_nb import TextClassifier
from stream_nb.errors import FormatError, StreamNBError
from stream_nb.model.features.mail import as_string
from stream_nb.model.vocabulary import Vocabulary, pack_names
from stream_nb.streaming.entries import ENTRY, SNAPSHOT, Pin
from stream_nb.streaming.layout import Layout
from stream_nb.streaming.rejects import UnusableError
from stream_nb.streaming.replica import Replica
from tests.support.logs import Loop, replay
from tests.support.mail import MAIL
from tests.support.traffic import labels_of

pytestmark = pytest.mark.timeout(3600)

PIECES = [
    "\0",
    "\ud800",
    "\udcff",
    "\udcfe\x09",
    "\ufeff",
    "\U0010ffff",
    "İ",
    "ẞ",
    "Σ",
    "\ufdfa",
    "\u0301",
    "好",
    "ก",
]
PIECES += [
    "a",
    "www.",
    "://",
    "@",
    ".",
    "-",
    "7",
    " ",
    "\n",
    "\r",
    "From: a\nReceived: b\n",
    "=?x?b?",
    "<",
    "a" * 70,
]


@pytest.fixture
def rounds(is_long):
    return 10_000 if is_long else 500


def damaged(data, choose):
    data = bytearray(data)
    for _ in range(choose.randint(1, 4)):
        at, size = choose.randrange(len(data) + 1), choose.choice([1, 1, 4, 8, 30])
        data[at : at + size] = choose.choice(
            [choose.randbytes(size), b"\xff" * size, bytes(size), b"", data[at : at + size] * 2]
        )
    return bytes(data)


@pytest.mark.parametrize(
    "settings", [{}, {"scoring": "fusion"}, {"scoring": "complement", "ngram_range": (1, 3)}], ids=str
)
def test_any_text_is_learned_scored_and_unlearned(settings, rounds):
    choose, model = random.Random(0), TextClassifier(**settings).fit(["free prize", "at noon"], ["a", "b"])
    size = model.vocabulary_size
    for _ in range(rounds // 5):
        texts = ["".join(choose.choices(PIECES, k=choose.randrange(40))) for _ in range(3)]
        texts += [as_string(choose.randbytes(choose.randrange(200))), as_string(damaged(MAIL, choose))]
        assert model.partial_fit(texts, ["a"] * 5).predict_proba(texts).sum(axis=1) == pytest.approx(1)
        assert model.unlearn(texts, ["a"] * 5).vocabulary_size == size


@pytest.mark.parametrize("scoring", ["stack", "multinomial"])
@pytest.mark.parametrize("unit", ["a", "好", "\0", "a.", "\ufdfa", "\u200b"], ids=ascii)
def test_ten_megabytes_of_one_thing(scoring, unit, tmp_path):
    text, model = unit * (10_000_000 // len(unit.encode())), TextClassifier(scoring).fit(["hi"], ["b"])
    model.partial_fit(["warm"], ["a"]).predict(["warm"])
    tracemalloc.start()
    model.partial_fit([text], ["a"]).save(tmp_path / "model")
    assert TextClassifier.load(tmp_path / "model").predict_proba([text]).sum() == pytest.approx(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300_000_000


def in_parts(kind, *bodies):
    return "From: a\nMessage-ID: b\nContent-Type: multipart/mixed; boundary=z\n\n" + "".join(
        f"--z\nContent-Type: {kind}\n\n{body}\n" for body in bodies
    )


COSTLY_MAILS = {
    "open tags": in_parts(
        "text/html", "<p>" + "".join(f"<b x={at}>" for at in range(4000)) + "<p>x" * 15_000
    ),
    "attributes": in_parts(
        "text/html", "<p><a " + " ".join(f"a{at}" for at in range(8000)) + ">" + "<p>x" * 12_000
    ),
    "deep pages": in_parts("text/html", *["<div>" * 20_000] * 10),
    "parameters": in_parts('multipart/mixed; a="' + ";" * 900_000, "x"),
    "deep parts": in_parts("text/plain", "")[:22]
    + "".join(f"Content-Type: multipart/mixed; boundary=z{at}\n\n--z{at}\n" for at in range(300))
    + "x\n" * 500_000,
}


def test_crafted_mail_is_read_in_bounded_time_and_memory(tmp_path):
    """In a process of its own, whose limits are ten times what it needs for them."""
    for number, mail in enumerate(COSTLY_MAILS.values()):
        (tmp_path / f"{number}.eml").write_text(mail)
    program = """if True:
        import pathlib, resource
        from stream_nb.model.features.mail import read_mail
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (1 << 30),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        print(sum(bool(read_mail(path.read_text())) for path in pathlib.Path().glob("*.eml")))
    """
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.strip() == str(len(COSTLY_MAILS)), result.stderr


def test_any_record_is_read_or_rejected(rounds):
    choose, layout = random.Random(0), Layout(keep=["id.0"])
    sound = b'{"id": [{"a": 2e400}], "text": "caf\xc3\xa9 \\ud83d \\u0000", "label": 1, "ref": "a:0:1"}'
    values = [damaged(sound, choose) for _ in range(rounds * 4)]
    values += [
        b'{"text": "a", "label": "b", "id": %b1%b}' % (b"[" * depth, b"]" * depth) for depth in (200, 10**6)
    ]
    *_, nested, endless = found = layout.read_feedback(values)
    assert (len(found), nested.text, endless.reason) == (len(values), "a", "invalid_json")
    for value in values:
        with suppress(UnusableError):
            assert isinstance(layout.read_message(value[:3], value).text, str)


def test_a_batch_of_messages_is_read_as_each_is_alone(rounds):
    choose, layout, sound = random.Random(0), Layout(), b'{"id": [1, "a"], "text": "caf\xc3\xa9 \\n"}'
    values = [choose.choice([sound, sound, damaged(sound, choose), b"plain"]) for _ in range(rounds * 4)]
    for value, found in zip(values, layout.read_messages([b"key"] * len(values), values), strict=True):
        try:
            alone = layout.read_message(b"key", value)
        except UnusableError as error:
            alone = error
        assert [getattr(found, name, None) for name in ("id", "text", "reason")] == [
            getattr(alone, name, None) for name in ("id", "text", "reason")
        ]


def sealed(magic, body):
    return struct.pack("<8sHI", magic, 1, zlib.crc32(body)) + body


def lying(data, choose):
    """One part of its content is changed, under a sound checksum."""
    content = msgspec.msgpack.decode(zstandard.decompress(data[14:]))
    parent, key, value = None, None, content
    while isinstance(value, dict | list) and value and (parent is None or choose.random() < 0.93):
        parent, key = value, choose.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = parent[key]
    if isinstance(value, bytes) and value:
        at = choose.randrange(len(value))
        parent[key] = choose.choice(
            [damaged(value, choose), value[:at] + choose.randbytes(1) + value[at + 1 :]]
        )
    elif isinstance(value, list):
        parent[key] = choose.choice([value[1:], value * 2, []])
    elif isinstance(value, int):
        parent[key] = choose.choice([-1, 0, value + 1, 2**31, 2**40, 2**62, -(2**63), 2**64 - 1])
    else:
        parent[key] = choose.choice([None, "", "x", {}, 0.0, -1.0, 1e308, float("nan"), float("inf")])
    return sealed(data[:8], zstandard.compress(msgspec.msgpack.encode(content)))


def use(score):
    """Where a lie is one that sound content could tell, the answer is still an answer."""
    probabilities = score(["a prize w1 w2", ""])
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "settings", [{"half_life": 50, "feature_cap": 400}, {"scoring": "fusion", "min_df": 2}], ids=str
)
def test_a_model_file_that_lies_is_refused_or_harmless(settings, rounds, tmp_path):
    choose, path, documents = random.Random(0), tmp_path / "model", labels_of(60)
    model = TextClassifier(**settings).fit(*zip(*(one.values() for one in documents), strict=True))
    model.predict(["fitted"])
    model.save(path)
    sound, refused = path.read_bytes(), 0
    for _ in range(rounds):
        path.write_bytes(lying(sound, choose))
        try:
            model = TextClassifier.load(path)
        except StreamNBError:
            refused += 1
            continue
        with suppress(StreamNBError):
            use(model.predict_proba)
            model.explain("a prize")
            use(model.partial_fit(["more"], ["spam"]).predict_proba)
    assert rounds / 10 < refused < rounds


@pytest.mark.parametrize("settings", [{"scoring": "stack", "half_life": 50, "feature_cap": 400}, {}], ids=str)
def test_a_model_log_that_lies_is_refused_or_harmless(settings, rounds):
    choose, loop = random.Random(0), Loop(ledger_size=100, limit=50, **settings)
    loop.give(*(one | {"id": at, "reporter": at % 3} for at, one in enumerate(labels_of(40))))
    loop.give({"id": 1, "retract": True}, {"id": 2, "label": "new", "source": "moderator"})
    if due := loop.replica.fit_if_due():
        loop.append(ENTRY.seal(due[0]()))
    loop.append(ENTRY.seal(Pin(True)))
    loop.undo(reporters=("0",))
    snapshot, refused = SNAPSHOT.seal(loop.replica.snapshot()[0]), 0
    loop.append(ENTRY.seal(Pin(False)))
    for _ in range(rounds):
        log, at, replica = list(loop.log), choose.randrange(len(loop.log) + 2), Replica()
        try:
            if at < len(log):
                log[at] = lying(log[at], choose)
            else:
                replica.restore(SNAPSHOT.open(lying(snapshot, choose)), len(log) - 1)
            replay(log, replica)
            use(lambda texts: replica.score(texts)[0].probabilities)  # noqa: B023
            replica.overrides(["text"])
            SNAPSHOT.seal(replica.snapshot()[0])
        except StreamNBError:
            refused += 1
    assert rounds / 10 < refused < rounds


def test_a_small_file_cannot_unpack_to_a_huge_one(tmp_path):
    packer = zstandard.ZstdCompressor().compressobj(size=1 << 30)
    bomb = b"".join([*(packer.compress(bytes(1 << 20)) for _ in range(1024)), packer.flush()])
    unsized = zstandard.ZstdCompressor(write_content_size=False).compress(bytes(1000))
    for body in bomb, unsized:
        (tmp_path / "model").write_bytes(sealed(b"SNBMODEL", body))
        with pytest.raises(FormatError, match="claim to hold"):
            TextClassifier.load(tmp_path / "model")


def test_honest_content_of_any_size_opens(monkeypatch, tmp_path):
    monkeypatch.setattr("stream_nb.model.envelope._FREE_BYTES", 1000)
    TextClassifier("multinomial").fit([word := "a" * 1_000_000], ["b"]).save(tmp_path / "model")
    assert TextClassifier.load(tmp_path / "model").word_counts(word) == {"b": 1}


def longest_run(vocabulary):
    """Of filled slots, which bounds the steps of any look-up."""
    return np.diff(np.flatnonzero(vocabulary._slots == 0), prepend=-1).max()


def test_crafted_words_do_not_crowd_the_table():
    """Not those that share a start, an end or their pieces, nor those that collide in another table."""
    victim, words = Vocabulary(), [b"\0%07d" % number for number in range(120_000)]

    def home(word):
        product = (int.from_bytes(word, "little") ^ int(victim._seeds[0])) * (8 << 56 ^ int(victim._seeds[1]))
        return ((product ^ product >> 64) * 0x9E3779B97F4A7C15 >> 32) % len(victim._slots)

    colliding = [word for word in words if home(word) < 200]
    victim.rows(*pack_names(colliding), admit=True)
    assert longest_run(victim) > 1000

    pieces = [b"a" * 15, b"b" * 15]
    shuffled = [b"".join(pieces[number >> bit & 1] for bit in range(16)) for number in range(1 << 16)]
    padded = [
        [bytes(before) + word + bytes(after) for word in words]
        for before, after in ((40, 0), (0, 40), (8, 0))
    ]
    for crafted in colliding, shuffled, *padded:
        (vocabulary := Vocabulary()).rows(*pack_names(crafted), admit=True)
        assert longest_run(vocabulary) < 300
