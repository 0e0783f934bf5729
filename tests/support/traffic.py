"""Made-up messages whose words hold still, or move."""

import random

_WORDS = [f"w{rank}" for rank in range(400)]
_WEIGHTS = [1 / (rank + 3) for rank in range(400)]


def chatter(size, seed=0):
    choose = random.Random(seed)
    return [" ".join(choose.choices(_WORDS, _WEIGHTS, k=12)) for _ in range(size)]


def with_campaign(texts, words="crypto airdrop"):
    return [text if at % 10 else f"{text} {words}" for at, text in enumerate(texts)]


def junk(size, words):
    choose = random.Random(0)
    return [" ".join(choose.randbytes(6).hex() for _ in range(words)) for _ in range(size)]


def labels_of(size, seed=0, *, swapped=False, **more):
    """One word gives each label away."""
    choose = random.Random(seed)
    kinds = [(text, choose.randrange(2)) for text in chatter(size, seed)]
    return [
        {"text": f"{text} {('lunch', 'prize')[kind]}", "label": ("ham", "spam")[kind ^ swapped], **more}
        for text, kind in kinds
    ]


def messages_of(texts):
    return [{"text": text} for text in texts]
