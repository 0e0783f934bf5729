import json
import random
import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from stream_nb.kernels.table import place
from stream_nb.model.features.words import Words
from stream_nb.model.vocabulary import Vocabulary, as_buffer

analyse = CountVectorizer().build_analyzer()


def our_words(texts):
    found = []
    for buffer, spans, ends, _ in Words().extract(texts):
        features = [buffer[start:stop].tobytes() for start, stop in spans.reshape(-1, 2).tolist()]
        assert {feature[0] for feature in features} <= {0}, "each starts with its kind"
        words = [feature[1:].decode() for feature in features]
        found += [words[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]
    return found


def test_every_character_of_unicode_splits_as_in_scikit_learn():
    characters = [chr(code) for code in range(sys.maxunicode + 1)]
    texts = [
        "".join(f"{one} a{one}b " for one in characters[first : first + 64])
        for first in range(0, len(characters), 64)
    ]
    # One at a time, since a single awkward capital has Python lower its whole chunk.
    texts += [f"a{one}b {one}{one}" for one in characters if one.lower() != one]
    assert [our_words([text])[0] for text in texts] == [analyse(text) for text in texts]


@pytest.mark.parametrize("seed", range(5))
def test_random_texts_split_as_in_scikit_learn(seed):
    choose = random.Random(seed)
    alphabet = "aZ9_ .'\0\n\x7féİıΣσßẞǅK好²½\u0301\u200d\ud83d😀𝐀𐐀ÿ"
    texts = ["".join(choose.choices(alphabet, k=choose.randrange(40))) for _ in range(3000)]
    assert our_words(texts) == [analyse(text) for text in texts]


@pytest.mark.parametrize("texts", [[], [""], ["", "", "ab"], ["x" * 10_000_000, "ab"], ["a " * 500_000]])
def test_empty_and_huge_texts(texts):
    assert our_words(texts) == [analyse(text) for text in texts]


@pytest.mark.parametrize("is_colliding", [False, True])
def test_vocabulary_numbers_features_as_a_dict_would(is_colliding, monkeypatch):
    monkeypatch.setattr("stream_nb.model.vocabulary._FIRST_CAPACITY", 100)
    choose, vocabulary, expected = random.Random(0), Vocabulary(), {}
    if is_colliding:
        vocabulary._seeds[:2] = int.from_bytes(b"p" * 8), 0  # so that many share a bucket and a mark
    for admit in [True, False] * 4:
        # Long shared prefixes and zero bytes catch a comparison that stops short or trusts padding.
        names = [
            b"p" * choose.choice([0, 5, 12, 27, 45]) + bytes(choose.choices(b"\0ab", k=choose.randint(1, 6)))
            for _ in range(1500)
        ]
        buffer, spans = as_buffer(np.frombuffer(b"".join(names), np.uint8), [len(name) for name in names])
        for name in names * admit:
            expected.setdefault(name, len(expected) + 1)
        assert vocabulary.rows(buffer, spans, admit=admit).tolist() == [
            expected.get(name, 0) for name in names
        ]
    assert vocabulary.capacity > 100


def test_these_tests_check_bounds():
    vocabulary, rows = Vocabulary(), np.zeros(1, np.uint32)
    with pytest.raises(IndexError):
        place(np.ones(3, np.uint8), np.array([0, 3]), rows, 0, False, vocabulary.table)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"half_life": 10, "feature_cap": 10, "thresholds": {"1": 0.9}, "min_df": 2},
        {"features": "words"},
        {"scoring": "bernoulli", "unseen": "smoothed"},
        {"scoring": "fusion", "stop_words": ["again"], "max_features": 1, "priors": "uniform"},
    ],
)
def test_the_warm_up_compiles_all_that_a_service_runs(tmp_path, settings):
    script = """
import json
import sys
from pathlib import Path
from stream_nb import kernels
from stream_nb.service.connect import open_log
from stream_nb.service.service import Service
from stream_nb.service.settings import Settings

def compiled():
    found = [one for module in vars(kernels).values() for one in getattr(module, "__dict__", {}).values()]
    return [len(kernel.signatures) for kernel in found if hasattr(kernel, "py_func")]

settings = Settings(data=Path(sys.argv[1]), **json.loads(sys.argv[2]))
with Service(settings, open_log(settings), ["learner", "scorer"]) as service:
    before = compiled()
    service.learn([{"text": "", "label": 1}, {"text": "déjà vu", "label": 2}])
    service.score([{"text": "vu"}, {"text": ""}])
    service.learn([{"text": "vu again", "label": 2}])
    service.score([])
    service.learn([{"text": f"a{at} b{at} c{at} d{at}", "label": at % 2 + 1} for at in range(3000)])
    service.score([{"text": "déjà"}] * 50)
assert compiled() == before and any(before)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path, json.dumps(settings)], check=True)
