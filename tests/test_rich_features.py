import random
import re
import unicodedata
from collections import Counter

import pytest

from stream_nb import TextClassifier
from stream_nb.kernels.rich import OPENING_WORDS, RUNS, WORDS
from stream_nb.model.features.normalising import MAX_TEXT_BYTES
from stream_nb.model.features.rich import Rich
from stream_nb.model.features.sets import phrase_of

PIECES = [
    *"ab1 09.,:/@-_ \n\t\0é好吃的ไทยカ😀£",
    "www.",
    "://",
    "free",
    "Prize",
    "x" * 30,
    "naïve",
    "हिन्दी",
    "\ud83d",
]


def features_of(text):
    (features,) = Rich().extract([text])
    return list(zip(map(phrase_of, features.names()), features.groups.tolist(), strict=True))


def reference(text):
    def sort(character):
        if unicodedata.category(character)[0] in "LNM" or character == "_":
            return "u" if character in "好吃的ไทยカ" else "l"
        return "m" if unicodedata.category(character)[0] in "PS" else " "

    def cut(piece, most):
        return piece.encode()[:most].decode(errors="ignore")

    text = unicodedata.normalize("NFKC", text).lower().encode(errors="replace").decode()
    sorts, found, host_stop = "".join(map(sort, text)), [], 0
    matches = list(re.finditer("l+|[um]", sorts))
    tokens = [cut(text[one.start() : one.end()], 48) for one in matches]
    for at, (match, token) in enumerate(zip(matches, tokens, strict=True)):
        start, stop = match.span()
        found += [
            (token, OPENING_WORDS if at < 12 else WORDS),
            (f"{tokens[at - 1] if at else '[start]'} {token}", RUNS),
        ]
        if at >= 2 and all(one[0] == "u" for one in matches[at - 2 : at + 1]):
            found.append((" ".join(tokens[at - 2 : at + 1]), RUNS))
        if match[0][0] == "l":
            if re.search("[0-9]", text[start:stop]):
                found.append(("shape:" + re.sub("[0-9]", "0", token), WORDS))
            if stop - start >= 4:
                found.append((token[:4] + "…", WORDS))
            is_www = text[start : stop + 1] == "www."
            if start >= host_stop and (is_www or text[:start].endswith(("@", "://"))):
                first = start + 4 * is_www
                kinds = "".join("." if one in ".-" else sort(one) for one in text[first:])
                host = text[first : first + len(re.match(r"([l.]*l)?", kinds)[0])]
                if len(host.encode()) >= 60:
                    return None  # hosts are cut there, which another test shows
                host_stop = first + len(host)
                found += [(f"host:{host}", WORDS)] * bool(host)
    return [*found, (f"{tokens[-1]} [end]", RUNS)] if tokens else []


@pytest.mark.parametrize("seed", range(5))
def test_random_texts_split_as_the_reference_does(seed):
    choose = random.Random(seed)
    texts = ["".join(choose.choices(PIECES, k=choose.randrange(40))) for _ in range(300)]
    checked = [(text, expected) for text in texts if (expected := reference(text)) is not None]
    assert len(checked) > 250
    for text, expected in checked:
        assert features_of(text) == expected, text
    together = [name for features in Rich().extract(texts) for name in features.names()]
    assert list(map(phrase_of, together)) == [phrase for text in texts for phrase, _ in features_of(text)]


def test_what_matters_in_a_real_message():
    phrases = {
        phrase for phrase, _ in features_of("WIN £900! Call 0871-234, or https://Pay.example.org/x. 很好吃")
    }
    assert {"win £", "!", "shape:000", "shape:0000", "host:pay.example.org", "好 吃", "很 好 吃"} <= phrases


@pytest.mark.parametrize(
    "disguised", ["ＦＲＥＥ ｐｒｉｚｅ", "f\u200br\u00adee pri\u2060ze\ufeff", "𝐟𝐫𝐞𝐞\u00a0𝓅𝓇𝒾𝓏𝑒"]
)
def test_disguises_are_seen_through(disguised):
    assert features_of(disguised) == features_of("free prize")
    assert features_of("\u200b" * 100_000 + "cafe\u0301") == features_of("café")


@pytest.mark.parametrize(
    "unit", ["a", "1 ", "!", "@1", "www.", "好", "\ufdfa", "@" + "é" * 40, "1.", "a\u0301\u0323"]
)
def test_one_message_is_bounded(unit):
    (features,) = Rich().extract([unit * 300_000])
    assert 0 < features.ends[0] <= 3 * MAX_TEXT_BYTES + 1
    assert max(map(len, features.names())) < 100


def test_any_bytes_are_safe_to_split():
    choose, alphabet = (
        random.Random(0),
        [*b"a1w.@:/ ", 0, 8, 9, 10, 31, 0x80, 0xBF, 0xC3, 0xE5, 0xF0, 0xF7, 0xF8, 0xFE],
    )
    for _ in range(3000):
        texts = [bytes(choose.choices(alphabet, k=choose.randrange(8))) for _ in range(2)]
        assert Rich().split(texts).names() == [
            name for text in texts for name in Rich().split([text]).names()
        ]


def test_word_counts_are_occurrences():
    texts = ["Free free prize", "free lunch, at noon"]
    model = TextClassifier().fit(texts, ["spam", "ham"])
    assert (model.word_counts("FREE"), model.word_counts("free prize")) == (
        {"ham": 1, "spam": 2},
        {"ham": 0, "spam": 1},
    )
    assert set(model.sample("spam", 300, seed=0)) == {"free", "prize", "lunch", ",", "at", "noon"}
    assert not any("…" in word for word, _ in model.top_words(50)["spam"])
    assert model.vocabulary_size == len(Counter(phrase for text in texts for phrase, _ in features_of(text)))


def test_a_batch_is_prepared_as_its_texts_are_alone():
    """A batch goes through a table of characters, which must not part those that change each other."""
    characters = [chr(code) for code in range(0x20100) if not 0xD800 <= code < 0xE000]
    texts = [f"A{one}b" for one in characters]
    for one in characters:  # every composition that Unicode has
        if len(parts := unicodedata.normalize("NFD", one)) > 1:
            texts += [parts, unicodedata.normalize("NFC", parts[:-1]) + parts[-1]]
    texts += [
        "ΟΔΟΣ ΣΑ",
        "\N{HALFWIDTH KATAKANA LETTER KA}\uff9e",
        "É" * MAX_TEXT_BYTES,
        "X" * (MAX_TEXT_BYTES + 1),
    ]
    ends = "\n", "\r\n", "\r", "\r\r\n", "\n more\n", "\n\n"
    texts += [
        f"{first}{end}To: b{end}From: c{end}{end}Hi" for first in ("From a", "X: a", "X a") for end in ends
    ]
    assert Rich().prepare(texts) == [Rich().prepare([text])[0] for text in texts]
