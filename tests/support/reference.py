"""Slow, obvious versions of what the kernels do, and ways to compare with them."""

import math
import re
from collections import Counter

from stream_nb.model.decay import ONE
from stream_nb.model.table import CountTable

_WORDS = ["free", "Prize", "lunch", "noon", "a", "naïve", "ΟΔΟΣ", "好吃", "x_1", "42", "supercalifragilistic"]


def words(text):
    return re.findall(r"\b\w\w+\b", text.lower())


def counts(texts, labels):
    """Messages by label, and occurrences and messages by label and word."""
    occurrences, containing = Counter(), Counter()
    for text, label in zip(texts, labels, strict=True):
        found = [(label, word) for word in words(text)]
        occurrences.update(found)
        containing.update(set(found))
    return dict(Counter(labels)), {cell: (count, containing[cell]) for cell, count in occurrences.items()}


def probabilities(texts, labels, text, alpha=1):
    messages, cells = counts(texts, labels)
    vocabulary, scores = {word for _, word in cells}, {}
    for label in messages:
        total = sum(cell[0] for (owner, _), cell in cells.items() if owner == label) + alpha * len(vocabulary)
        known = [cells.get((label, word), [0])[0] for word in words(text) if word in vocabulary]
        scores[label] = math.log(messages[label]) + sum(math.log((count + alpha) / total) for count in known)
    raised = {label: math.exp(score - max(scores.values())) for label, score in scores.items()}
    return {label: value / sum(raised.values()) for label, value in raised.items()}


def table_counts(table):
    """A table in the form of `counts`."""
    data, stops = table.names.tobytes(), table.lengths.cumsum().tolist()
    names = [
        data[start + (data[start] == 0) : stop].decode(errors="replace")
        for start, stop in zip([0, *stops], stops, strict=False)
    ]
    assert len(set(names)) == len(names) == len(set(table.features.tolist()))
    owners = [label for label, size in zip(table.labels, table.sizes, strict=True) for _ in range(size)]
    cells = zip(owners, table.features.tolist(), (table.values / ONE).tolist(), strict=True)
    messages = dict(zip(table.labels, (table.messages / ONE).tolist(), strict=True))
    return messages, {(label, names[feature]): tuple(value) for label, feature, value in cells}


def model_counts(model):
    return table_counts(model._table())


def replica_counts(replica):
    return table_counts(CountTable.unpack(replica.snapshot()[0].counts))


def random_messages(choose, size, labels=("ham", "spam", "news")):
    def word():
        return choose.choice(_WORDS) if choose.random() < 0.6 else f"w{choose.randrange(3000)}"

    texts = [" ".join(word() for _ in range(choose.randrange(12))) for _ in range(size)]
    return texts, choose.choices(labels, k=size)


def labelled(texts, labels):
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]


def two_classes(each):
    return labelled(["win a free prize", "lunch at noon"] * each, ["spam", "ham"] * each)
