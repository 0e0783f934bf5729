"""Softmax regression by Newton's method, with weights that all classes share and a few that each has."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_nb.kernels.jit import Floats, Ints

_WEIGHT_PULL = 2.0  # towards the starting weights
_BIAS_PULL = 1.0  # towards 0
_WRONG_LABELS = 0.002  # allowing for some keeps each from dragging the weights without limit
_MOST_STEPS = 20
_SMALL_GAIN = 0.02  # in the summed loss
_NO_CURVATURE = 1e-4
_MOST_CURVED = 8000


class Cases(NamedTuple):
    """Each case is a choice among rival classes, of which the first is right."""

    inputs: NDArray[np.float32]  # by case, rival and input
    traits: Floats  # by case and trait
    bias_rows: Ints  # by case and rival. The row past the last stands for no biases
    importance: Floats  # by case


def regress(cases: Cases, starting: Floats, biased: int, pull: float = _WEIGHT_PULL) -> tuple[Floats, Floats]:
    """Returns the weights, and the biases by row and trait."""
    shared, traits = len(starting), cases.traits.shape[1]
    centre = np.concatenate([starting, np.zeros(biased * traits)])
    pulls = np.concatenate([np.full(shared, pull), np.full(biased * traits, _BIAS_PULL)])

    def tried(values: Floats) -> tuple[float, Floats, Floats]:
        biases = np.vstack([values[shared:].reshape(biased, traits), np.zeros(traits)])
        scores = np.take_along_axis(cases.traits @ biases.T, cases.bias_rows, axis=1)
        scores += (cases.inputs.reshape(-1, shared) @ values[:shared].astype(np.float32)).reshape(
            scores.shape
        )
        probabilities = np.exp(scores - scores.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        likelihoods = probabilities[:, 0] + _WRONG_LABELS / scores.shape[1]
        loss = pulls @ (values - centre) ** 2 / 2 - cases.importance @ np.log(likelihoods)
        return float(loss), probabilities, cases.importance * probabilities[:, 0] / likelihoods

    values = centre
    if len(cases.inputs):
        loss, *state = tried(values)
        for _ in range(_MOST_STEPS):
            slope, curvature = _derivatives(cases, *state, biased=biased)
            step = np.linalg.solve(curvature + np.diag(pulls), slope + pulls * (values - centre))
            for length in 0.5 ** np.arange(10):
                new_loss, *state = tried(values - length * step)
                if new_loss < loss:
                    values = values - length * step
                    break
            gain, loss = loss - new_loss, new_loss
            if gain < _SMALL_GAIN:
                break
    return values[:shared], values[shared:].reshape(biased, traits)


def _derivatives(
    cases: Cases, probabilities: Floats, belief: Floats, *, biased: int
) -> tuple[Floats, Floats]:
    """`belief` is each case's importance, less the chance that its label is wrong."""
    cases_count, rivals, shared = cases.inputs.shape
    chances = probabilities * belief[:, None]
    errors = chances.copy()
    errors[:, 0] -= belief
    by_row = np.zeros((cases_count, biased + 1))
    np.put_along_axis(by_row, cases.bias_rows, errors, axis=1)
    slope = errors.astype(np.float32).ravel() @ cases.inputs.reshape(-1, shared)
    bias_slopes = by_row[:, :biased].T @ cases.traits

    # Only steps depend on the curvature, so the likeliest wrong rivals stand for all. Inputs are taken as
    # gaps from the right class's.
    chances[:, 0] = 0
    least = (
        np.partition(chances, -_MOST_CURVED, axis=None)[-_MOST_CURVED] if chances.size > _MOST_CURVED else 0
    )
    case, rival = np.nonzero(chances >= max(least, _NO_CURVATURE))
    own = np.zeros((len(case), biased + 1, cases.traits.shape[1]), np.float32)
    own[np.arange(len(case)), cases.bias_rows[case, rival]] += cases.traits[case]
    own[np.arange(len(case)), cases.bias_rows[case, 0]] -= cases.traits[case]
    biases = own[:, :biased].reshape(len(case), bias_slopes.size)
    gaps = np.hstack([cases.inputs[case, rival] - cases.inputs[case, 0], biases]).astype(np.float64)
    weighted = gaps * chances[case, rival, None]
    firsts = np.flatnonzero(np.diff(case, prepend=-1))
    means = weighted if rivals == 2 else np.add.reduceat(weighted, firsts)
    curvature = weighted.T @ gaps - (means / belief[case[firsts], None]).T @ means
    scale = max(chances.sum() / chances[case, rival].sum(), 1) if len(case) else 1
    return np.concatenate([slope, bias_slopes.ravel()]), curvature * scale
