"""The detectors, the sampler and the drift topic's rules, with no service."""

import itertools
import random
import re
from collections import Counter

import msgspec
import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import binomtest
from sklearn import metrics

from stream_nb.drift.accuracy import AccuracyWatch, Check
from stream_nb.drift.sampling import MOST_SAVED_WINDOWS, Sampler
from stream_nb.drift.shifts import Paired, shift
from stream_nb.drift.vocabulary import Detector
from stream_nb.drift.words import Seen, WordCounts
from stream_nb.streaming.drift_log import (
    DRIFT_ENTRY,
    DriftReplica,
    Part,
    Repin,
    checkpoint_search,
    part_records,
)
from tests.support.needs import corpus
from tests.support.traffic import chatter, junk, with_campaign


def counts_of(texts):
    return WordCounts.of(list(map(Seen, texts)))


def windows_of(texts, size, detector=None, time_ms=lambda _: None):
    detector = detector or Detector()
    starts = range(0, len(texts) - size + 1, size)
    return [detector.add(counts_of(texts[at : at + size]), size, time_ms(at // size)) for at in starts]


def rising(window, most=10):
    return [one.word for one in window.rolling.rising[:most]]


def test_a_word_counts_once_in_a_message():
    texts = [f"{text.upper()}, {text}!" for text in chatter(300)] + ["", "..."]
    expected = Counter(
        b"\0" + word.encode() for text in texts for word in {*re.findall(r"\w+", text.lower())}
    )
    assert counts_of(texts).containing == expected


def test_a_shift_against_the_textbook():
    def counts(messages, **containing):
        return WordCounts(messages, {b"\0" + word.encode(): count for word, count in containing.items()})

    window = counts(100, up=40, down=2, same=50, rare=1, new=1)
    found = shift(Paired.of(window, counts(400, up=20, down=120, same=200, rare=2, gone=3)))
    pooled = jensenshannon([40, 2, 50, 2], [20, 120, 200, 5], base=2) ** 2
    assert found.divergence + found.noise == pytest.approx(pooled)
    (up,), (down,) = found.rising, found.falling
    assert (up.word, up.share, up.reference_share, down.word) == ("up", 0.4, 0.05, "down")
    assert up.p_value == pytest.approx(binomtest(40, 60, 0.2, "greater").pvalue)
    assert down.p_value == pytest.approx(binomtest(2, 122, 0.2, "less").pvalue)


@pytest.mark.parametrize(
    ("own", "other", "size", "is_alarm"),
    [(6000, 50_000, 10_000, False), (30, 0, 10_000, False), (2, 0, 100, False), (9, 0, 100, True)],
    ids=["sure but a small ratio", "sure but few messages", "far but unsure", "both"],
)
def test_an_alarm_needs_significance_and_size(own, other, size, is_alarm):
    filler = {b"\0%d" % at: size // 2 for at in range(40)}
    window = WordCounts(size, filler | {b"\0word": own})
    reference = WordCounts(
        10 * size, {word: 10 * count for word, count in filler.items()} | {b"\0word": other}
    )
    assert shift(Paired.of(window, reference)).alarm == is_alarm


@pytest.mark.parametrize("name", ["sms", "enron1", "20news", "crisislex26"])
@pytest.mark.parametrize("size", [200, 1000])
def test_shuffled_text_is_quiet(name, size):
    """The benchmark tries many more windows."""
    texts = corpus(name)[0]
    orders = (random.Random(seed).sample(texts, min(len(texts), 21 * size)) for seed in itertools.count())
    tested = (one.rolling for order in orders for one in windows_of(order, size) if one.rolling)
    found = list(itertools.islice(tested, 20_000 // size))
    assert sum(one.alarm for one in found) <= 1
    assert np.mean([one.divergence for one in found]) < np.mean([one.noise for one in found]) / 4


def test_spam_among_tweets_is_caught_and_named():
    tweets, spam = corpus("crisislex26")[0], corpus("sms", lambda row: row["label"] == "spam")[0]
    for seed in range(10):
        choose = random.Random(seed)
        texts = choose.sample(tweets, 6000)
        texts[4000:] = [choose.choice(spam) if choose.random() < 0.05 else text for text in texts[4000:]]
        first = next(one for one in windows_of(texts, 1000)[4:] if one.alarm)
        assert {"call", "txt", "free", "mobile", "claim", "ur", "prize"} & {*rising(first)}


def test_words_that_never_repeat_raise_the_alarm_in_bounded_memory():
    detector, flood = Detector(), junk(3000, words=80)
    windows_of(chatter(4000), 1000, detector)
    mixed = [f"{usual} {more}" for usual, more in zip(chatter(3000, seed=1), flood, strict=True)]
    first, *_ = windows_of(mixed, 1000, detector)
    assert first.alarm
    assert all(one.p_value > 1e-5 for one in first.rolling.rising + first.rolling.falling)
    assert first.new_word_rate > 0.8
    assert len(detector.memory.last.containing) == 50_000
    assert len(detector.memory.rolling[-1].containing) == 50_000


def test_the_rolling_reference_absorbs_what_the_pinned_one_does_not():
    detector = Detector()
    windows = windows_of(chatter(11_000) + with_campaign(chatter(14_000, seed=1)), 1000, detector)
    assert [one.alarm for one in windows[:13]] == [False] * 11 + [True] * 2
    assert windows[11].new_words == ["crypto", "airdrop"] == rising(windows[11])
    assert windows[11].surprise > windows[10].surprise
    assert (windows[-1].alarm, windows[-1].pinned.alarm) == (False, True)
    assert (windows[-1].rolling.reference_messages, windows[-1].pinned.reference_messages) == (10_000, 10_000)

    detector.pin()
    assert not windows_of(with_campaign(chatter(2000, seed=2)), 1000, detector)[-1].pinned.alarm
    (ended,) = windows_of(chatter(1000, seed=3), 1000, detector)
    assert sorted(one.word for one in ended.rolling.falling) == ["airdrop", "crypto"]


def test_a_busy_stream_does_not_make_a_campaign_normal_within_seconds():
    texts = chatter(12_000) + with_campaign(chatter(20_000, seed=1))
    assert all(one.alarm for one in windows_of(texts, 1000, time_ms=lambda at: 10**12 + 1000 * at)[12:])


def test_accuracy_figures_against_scikit_learn():
    choose, watch = random.Random(0), AccuracyWatch()
    checks = [Check(choose.choice("abc"), choose.choice("abc"), choose.random()) for _ in range(1500)]
    watch.add(checks)
    found, (labels, guesses, probabilities) = watch.figures(), zip(*checks[-1000:], strict=True)
    precision, recall, *_ = metrics.precision_recall_fscore_support(labels, guesses)
    assert (found.labels, found.accuracy) == (1000, metrics.accuracy_score(labels, guesses))
    assert ([*found.precision.values()], [*found.recall.values()]) == (list(precision), list(recall))
    assert found.log_loss == pytest.approx(-np.log(probabilities).mean())


def test_only_a_fall_in_accuracy_raises_its_alarm_and_recovery_clears_it():
    choose, watch, states = random.Random(0), AccuracyWatch(), []
    for size, errors in (1000, 0.4), (5000, 0.03), (200, 0.5), (600, 0.03), (200, 0.5), (11_000, 0.5):
        watch.add(Check("a", "ab"[choose.random() < errors], 0.5) for _ in range(size))
        states.append((watch.figures().alarm, watch.alarms))
    assert states == [(False, 0), (False, 0), (True, 1), (False, 1), (True, 2), (False, 2)]


def offer(sampler, texts):
    sampler.offer(texts, [True] * len(texts), 10 * len(texts), 9 * len(texts))


def test_the_sampler_takes_all_of_a_little_and_a_fair_share_of_a_flood():
    sampler, texts = Sampler(1000), list(map(str, range(200_000)))
    offer(sampler, texts[:5000])
    assert sampler.take(1) == ([Seen(text, "true", 10, 9) for text in texts[:5000]], 5000)
    sizes = []
    for _ in range(3):
        for start in range(0, len(texts), 10_000):
            offer(sampler, texts[start : start + 10_000])
            assert len(sampler._held) < 2200 * (MOST_SAVED_WINDOWS + 1)
        sample, offered = sampler.take(1)
        numbers = [int(one.text) for one in sample]
        assert (numbers, offered) == (sorted(numbers), len(texts))
        assert np.histogram(numbers, 2, (0, len(texts)))[0].min() > 0.4 * len(numbers)
        sizes.append(len(numbers))
    assert sizes == pytest.approx([5000, 1000, 1000], rel=0.1)
    for _ in range(2):
        offer(sampler, ["long " * 400] * 5000)
        sample, _ = sampler.take(1)
    assert len(sample) == 200
    offer(sampler := Sampler(1000), ["long " * 20_000] * 5000)
    assert 300 < len(sampler._held) <= 800


def test_scorers_share_the_allowance_by_their_traffic():
    samplers, traffic = [Sampler(1000), Sampler(1000)], [45_000, 5000]
    for _ in range(4):
        for sampler, own, other in zip(samplers, traffic, traffic[::-1], strict=True):
            offer(sampler, ["text"] * own)
            sampler.note_other_traffic(other)
        taken = [len(sampler.take(1)[0]) for sampler in samplers]
    assert taken == pytest.approx([900, 100], abs=10)


def parts(texts, filled=0, max_bytes=1 << 20):
    return list(
        part_records(Part("writer", 0, 100, 2, WordCounts()), list(map(Seen, texts)), filled, max_bytes)
    )


def test_parts_end_where_windows_do_and_fit_their_topic():
    found = [DRIFT_ENTRY.open(record) for record in parts(chatter(150), filled=70)]
    assert [(one.words.messages, one.stands_for) for one in found] == [
        (n, 2 * n) for n in (25, 5, *[25] * 4, 20)
    ]
    records = parts(texts := junk(30, words=20), max_bytes=1000)
    assert max(map(len, records)) <= 1000
    assert WordCounts.total(DRIFT_ENTRY.open(record).words for record in records) == counts_of(texts)


@pytest.mark.parametrize("seed", range(3))
def test_a_restored_reader_equals_one_that_read_everything(seed):
    """Checkpoints land late, between other scorers' parts, and some are torn."""
    choose, log, start, live = random.Random(seed), [], 0, DriftReplica(0)
    waiting = parts(chatter(5000, seed) + with_campaign(chatter(1600, seed + 10)))
    waiting.insert(choose.randrange(len(waiting)), DRIFT_ENTRY.seal(Repin()))
    trims = {}
    while waiting:
        log.append(DRIFT_ENTRY.open(record := waiting.pop(0)))
        start = trims.get(record, start)
        if window := live.apply(len(log) - 1, log[-1]):
            chunks, trim_point = live.checkpoint_after(window, "writer", 8000)
            is_torn = window.number == 20 * (1 + seed)
            for at, chunk in enumerate(chunks[: len(chunks) - is_torn]):
                waiting.insert(1 + at + at // 2, chunk)
            trims |= {chunks[-1]: trim_point} if chunks and not is_torn else {}
    search = checkpoint_search(start)
    for offset in range(start, len(log)):
        search.see(offset, DRIFT_ENTRY.seal(log[offset]))
    restored = DriftReplica(search.as_of, search.snapshot)
    for offset in range(search.as_of, len(log)):
        restored.apply(offset, log[offset])
    assert start > 0
    assert live.findings.last_alarm.number > 50
    assert msgspec.to_builtins(restored.findings) == msgspec.to_builtins(live.findings)
    assert restored._detector.memory == live._detector.memory
