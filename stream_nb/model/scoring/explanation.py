"""Why a message scored as it did."""

from dataclasses import dataclass, field, replace

import numpy as np

from stream_nb.kernels.jit import Floats
from stream_nb.kernels.scoring import softmax
from stream_nb.model.labels import Label
from stream_nb.model.scoring.classic import Bernoulli, ClassicRule, Multinomial
from stream_nb.model.scoring.rule import Rule
from stream_nb.model.scoring.view import Bag


@dataclass(frozen=True)
class Contribution:
    feature: str
    occurrences: int
    scores: dict[Label, float]  # what it adds to each class's score
    lead: float  # what it adds to the verdict's score, less what it adds to the runner-up's


@dataclass(frozen=True)
class Explanation:
    """A class's score is its `prior`, `absent`, `traits` and contributions. Their softmax is `probabilities`.

    vote, average and confidence have no scores of their own: see their `members`.
    """

    scoring: str
    label: Label
    runner_up: Label | None
    probabilities: dict[Label, float]
    ignored: list[str]  # features that are unseen or masked
    scores: dict[Label, float] = field(default_factory=dict)
    prior: dict[Label, float] = field(default_factory=dict)
    absent: dict[Label, float] = field(default_factory=dict)  # Bernoulli's score for a message of no words
    traits: dict[Label, float] = field(default_factory=dict)  # what stack makes of its length and novelty
    contributions: list[Contribution] = field(default_factory=list)  # the strongest lead first, either way
    members: dict[str, "Explanation"] = field(default_factory=dict)
    agree: bool | None = None  # whether the members give one verdict
    unsure: bool = False  # whether `label` falls short of its threshold


def explain(rule: Rule, text: str) -> Explanation:
    scores, view = rule.score([text]), rule.view
    probabilities, bag, scoring = scores.probabilities[0], view.bag(text), view.settings.scoring
    members: list[ClassicRule] = []
    if rule.stack:
        base, traits, each = rule.stack.parts(bag)
        parts = {"prior": _as_shares(base), "traits": traits}
        whole = _summed(scoring, view.labels, bag, parts, each, probabilities)
    elif len(rule.members) > 1:
        whole, members = _verdict(scoring, view.labels, probabilities, bag), rule.members
    else:
        whole = _explained(rule.members[0], bag, probabilities)
        members = [Multinomial(view), Bernoulli(view)] if scoring == "fusion" else []
    whole = replace(whole, unsure=bool(scores.verdicts()[0] == len(view.labels)))
    if not members:
        return whole
    explained = {member.name: _explained(member, bag) for member in members}
    return replace(whole, members=explained, agree=len({one.label for one in explained.values()}) == 1)


def _verdict(scoring: str, labels: list[Label], probabilities: Floats, bag: Bag) -> Explanation:
    ranked = [labels[at] for at in np.argsort(-probabilities, kind="stable")[:2]]
    runner_up = ranked[1] if len(ranked) > 1 else None
    return Explanation(scoring, ranked[0], runner_up, _by_class(labels, probabilities), bag.ignored)


def _explained(rule: ClassicRule, bag: Bag, probabilities: Floats | None = None) -> Explanation:
    rule.catch_up()
    parts = {"prior": _as_shares(rule.view.log_priors())} if rule.has_prior else {}
    if rule.absent is not None:
        parts["absent"] = rule.absent
    return _summed(rule.name, rule.view.labels, bag, parts, rule.contributions(bag), probabilities)


def _as_shares(logs: Floats) -> Floats:
    shares: Floats = logs - np.logaddexp.reduce(logs)
    return shares


def _summed(
    scoring: str,
    labels: list[Label],
    bag: Bag,
    parts: dict[str, Floats],
    each: Floats,
    probabilities: Floats | None,
) -> Explanation:
    """Given `probabilities` stand, so that rounding cannot part an explanation from its prediction."""
    nothing = np.zeros(len(labels))
    scores = sum(parts.values(), each.sum(axis=0))
    if probabilities is None:
        probabilities = scores.copy()
        softmax(probabilities.reshape(1, -1), nothing)
    verdict = _verdict(scoring, labels, probabilities, bag)
    # By score, since the probabilities of a long text's other classes can all round to 0.
    best = labels.index(verdict.label)
    second = max((at for at in range(len(labels)) if at != best), key=scores.__getitem__, default=best)
    leads = each[:, best] - each[:, second]
    return replace(
        verdict,
        runner_up=None if second == best else labels[second],
        scores=_by_class(labels, scores),
        prior=_by_class(labels, parts.get("prior", nothing)),
        absent=_by_class(labels, parts.get("absent", nothing)),
        traits=_by_class(labels, parts.get("traits", nothing)),
        contributions=[
            Contribution(
                bag.phrases[at], int(bag.occurrences[at]), _by_class(labels, each[at]), float(leads[at])
            )
            for at in np.argsort(-np.abs(leads), kind="stable")
        ],
    )


def _by_class(labels: list[Label], values: Floats) -> dict[Label, float]:
    return dict(zip(labels, values.tolist(), strict=True))
