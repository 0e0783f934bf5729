"""Whatever happens, the counts are those of the labels that stand."""

import random
from collections import defaultdict

import pytest

from tests.support import reference
from tests.support.logs import Loop, replay
from tests.support.reference import random_messages, replica_counts


def taught(choose, loop, size):
    """In uneven deltas, half of them with ids. Every third is from the reporter `bad`."""
    texts, labels = random_messages(choose, size)
    documents = [
        {"id": at if at % 2 else None, "text": f"{text} own{at}", "label": label, "reporter": at % 3 or "bad"}
        for at, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    done = 0
    while done < size:
        loop.give(*documents[done : (done := done + choose.choice([1, 7, 60]))])
        if choose.random() < 0.2:
            loop.restart()
    return documents


@pytest.mark.parametrize("half_life", [20, 100, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_under_decay_a_retraction_takes_the_labels_present_weight(seed, half_life):
    """The twin learns the same labels at the same moments, but the bad ones in a class of their own."""
    loop, twin = Loop(half_life=half_life), Loop(half_life=half_life)
    give = loop.give

    def give_both(*documents):
        twin.give(*(one | {"label": "bad"} if one["reporter"] == "bad" else one for one in documents))
        give(*documents)

    loop.give = give_both
    documents = taught(random.Random(seed), loop, 600)
    bad = [one for one in documents if one["reporter"] == "bad"]
    assert {*give(*({"id": one["id"], "retract": True} for one in bad if one["id"] and one["id"] < 400))} == {
        "retracted"
    }
    loop.undo(reporters=("bad",), since_ms=0)
    (messages, cells), (expected_messages, expected) = loop.counts(), twin.counts()
    del expected_messages["bad"]
    assert messages == pytest.approx(expected_messages, rel=1e-3, abs=1 / 256)
    for cell in {*cells, *expected} - {cell for cell in expected if cell[0] == "bad"}:
        assert cells.get(cell, (0, 0))[1] == pytest.approx(
            expected.get(cell, (0, 0))[1], rel=1e-3, abs=1 / 256
        )
    assert not {word for _, word in cells} & {f"own{at}" for at in range(0, 600, 3)}
    assert all(0 < containing <= occurrences for occurrences, containing in cells.values())
    assert replica_counts(replay(loop.log)) == loop.counts()


@pytest.mark.parametrize("seed", range(6))
def test_under_eviction_a_retraction_skips_rows_made_after_the_label(seed):
    """A word holds just the labels that came since it was last absent."""
    loop, holders, given = Loop(feature_cap=150), defaultdict(list), []
    give = loop.give

    def give_and_watch(*documents):
        give(*documents)
        given.extend(documents)
        for one in documents:
            for word in {*reference.words(one["text"])}:
                holders[word].append(one)
        for word in holders.keys() - {word for _, word in loop.counts()[1]}:
            del holders[word]

    loop.give, choose = give_and_watch, random.Random(seed)
    for _ in range(60):
        words = [f"w{choose.randrange(400)}" for _ in range(60)]
        loop.give(
            *(
                {
                    "id": len(given) + at if at % 2 else None,
                    "text": " ".join(words[at::10]),
                    "label": choose.choice("ab"),
                    "reporter": choose.choice("xy"),
                }
                for at in range(10)
            )
        )
        if choose.random() < 0.2:
            loop.restart()
    give(*({"id": one["id"], "retract": True} for one in given[:300] if one["id"] and one["reporter"] == "x"))
    loop.undo(reporters=("x",))

    expected = defaultdict(lambda: (0, 0))
    for word, documents in holders.items():
        for one in documents:
            if one["reporter"] == "y":
                occurrences, containing = expected[one["label"], word]
                expected[one["label"], word] = occurrences + one["text"].split().count(word), containing + 1
    kept = [one["label"] for one in given if one["reporter"] == "y"]
    assert loop.replica.snapshot()[0].history.evictions > 10
    assert loop.counts() == ({name: kept.count(name) for name in "ab"}, expected)
    assert replica_counts(replay(loop.log)) == loop.counts()
