import base64
import json

import pytest

from stream_nb.model.labels import Classes
from stream_nb.streaming.layout import Layout, Message
from stream_nb.streaming.records import MAX_RECORD_BYTES, Batch, Topic
from stream_nb.streaming.rejects import Reason, Reject, UnusableError, fitting
from stream_nb.streaming.scorer import score_batch, why_not_ready
from tests.support.logs import TOPIC, Loop, Topics, replay
from tests.test_model_log import OPENING, learn


def reason_of(read, *arguments):
    with pytest.raises(UnusableError) as raised:
        read(*arguments)
    return raised.value.reason


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "invalid_json"),
        (b'{"text": "cut', "invalid_json"),
        (b'{"text": "\xff", "label": "a"}', "invalid_json"),
        pytest.param(b"[" * 100_000, "invalid_json", id="deep"),
        (b"[1]", "not_an_object"),
        (b'{"label": "a"}', "missing_text"),
        (b'{"text": 5, "label": "a"}', "invalid_text"),
        (b'{"text": "", "label": null}', "missing_label"),
        (b'{"text": "", "label": 0.5}', "invalid_label"),
        (b'{"text": "", "label": ["a"]}', "invalid_label"),
        (b'{"text": "", "label": ""}', "invalid_label"),
        (b'{"text": "", "label": "a", "retract": true}', "missing_id"),
        (b'{"id": 1, "text": "", "label": "a", "retract": "false"}', "invalid_retract"),
        (b'{"id": "", "label": "a"}', "missing_text"),
        pytest.param(b" " * (MAX_RECORD_BYTES + 1), "too_large", id="huge"),
    ],
)
def test_why_a_label_cannot_be_used(value, reason):
    values = [b'{"text": "", "label": "a"}', value] * 2
    batch = Batch(0, 4, range(4), [0] * 4, [None] * 4, values)
    _, rejects = Topics().reader().run(batch, TOPIC, Classes(), has_ledger=True)
    assert [(reject.offset, reject.error.reason) for reject in rejects] == [(1, reason), (3, reason)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b'{"text": "", "label": false}', ("", False)),
        (b'{"text": "hi", "label": 0, "score": NaN}', ("hi", 0)),
        (b'\xef\xbb\xbf{"text": "cut \\ud83d", "label": "a"}', ("cut \ud83d", "a")),
    ],
)
def test_labels_as_real_producers_write_them(value, expected):
    (found,) = Layout().read_feedback([value])
    assert repr((found.text, found.label)) == repr(expected)


def test_paths():
    layout = Layout(
        "$.meta.id", ["subject", "parts.0.body", "parts.9", "subject.deeper"], "y", ["meta.to", "no"]
    )
    document = {"meta": {"id": 7, "to": ["x"]}, "subject": "Hi", "parts": [{"body": "there"}], "y": 1}
    assert layout.message_in(document) == Message(7, "Hi\nthere", {"meta.to": ["x"], "no": None})
    assert layout.label_in(document | {"subject": None}) == ("there", 1)
    assert layout.document(7, "Hi", 0) == {"meta": {"id": 7}, "subject": "Hi", "y": 0}


def test_plain_text_messages():
    auto, text, strict = (Layout(message_format=choice).read_message for choice in ("auto", "text", "json"))
    assert auto(b"k1", b"[URGENT] win") == Message("k1", "[URGENT] win", None)
    assert auto(None, b"42") == Message(None, "42", None)
    assert auto(b"k1", b' \n{"text": "hi"}') == Message(None, "hi", None)
    assert text(b"\xff", b"{name} won") == Message("\\xff", "{name} won", None)
    assert reason_of(auto, None, b'{"text": "cut') == reason_of(strict, None, b"win") == "invalid_json"
    assert reason_of(auto, None, b'[{"text": "hi"}]') == "not_an_object"
    assert reason_of(auto, None, b"\xff\xfe") == reason_of(auto, None, b"\0\0\0\0\1avro") == "not_text"


@pytest.mark.parametrize("size", [10, 100_000])
def test_a_reject_always_fits(size):
    error = UnusableError(Reason.INVALID_JSON, "\0" * size)
    record = Reject(error, "t" * 249, 3, 9, b"k" * size, b"\xff" * size).record(Topic("rejected", "", 20_000))
    report = json.loads(fitting(record, 20_000)[1])
    assert (report["partition"], report["offset"], report["truncated"]) == (3, 9, size > 10)
    assert base64.b64decode(report["value_base64"]).startswith(b"\xff" * 10)


def test_no_message_stops_its_batch():
    log = [OPENING]
    learn(log, "a", "b")
    deep = [b'{"text": "", "id": %s%s}' % (b"[" * depth, b"]" * depth) for depth in range(800, 1100)]
    values = [b'{"text": "", "id": "\\ud83d"}', None, b'{"text": "", "id": "%s"}' % (b"x" * 5000), *deep]
    nothing = [None] * len(values)
    batch = Batch(0, len(values), range(len(values)), nothing, nothing, values, nothing)
    scored = score_batch(replay(log), Layout(), TOPIC, batch, 4000)
    assert json.loads(scored.records[0][1])["id"] == "\ud83d"
    assert (2, "too_large") in [(reject.offset, reject.error.reason) for reject in scored.rejects]
    assert (len(scored.records) + len(scored.rejects), scored.tombstones) == (len(values) - 1, 1)


def test_two_classes_must_each_have_enough_labels():
    assert "have 500 and 19" in why_not_ready({"a": 500, "b": 19, "c": 19}, 20)
    assert why_not_ready({"a": 20, "b": 20, "rare": 1}, 20) is None


@pytest.mark.parametrize("names", [["a b", "é", "class_0"], ['say "hi"', "tab\t", "back\\slash"]])
def test_any_label_names_a_probability(names):
    loop = Loop()
    loop.give(*({"text": f"word{at}", "label": name} for at, name in enumerate(names)))
    batch = Batch(0, 1, [0], [0], [None], [b"word1"], [None])
    ((_, value, _),) = score_batch(loop.replica, Layout(), TOPIC, batch, 4000).records
    found = json.loads(value)
    assert (found["label"], list(found["probabilities"])) == (names[1], sorted(names))
    assert found["probabilities"][names[1]] == pytest.approx(0.5)
