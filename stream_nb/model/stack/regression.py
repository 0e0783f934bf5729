"""Softmax regression by Newton's method, with weights that all classes share and a few that each has."""

from typing import NamedTuple

import numpy as np

from stream_nb.kernels.jit import Floats, Ints, Singles
from stream_nb.kernels.regression import factor_curvature, judge_cases

_WEIGHT_PULL = 2.0  # towards the starting weights
_BIAS_PULL = 1.0  # towards 0
_WRONG_LABELS = 0.002  # allowing for some keeps each from dragging the weights without limit
_MOST_STEPS = 20
_SMALL_GAIN = 0.02  # in the summed loss
_NO_CURVATURE = 1e-4
_MOST_CURVED = 8000


class Cases(NamedTuple):
    """Each case is a choice among rival classes, of which the first is right."""

    inputs: Singles  # by case, rival and input
    traits: Floats  # by case and trait
    bias_rows: Ints  # by case and rival. The row past the last stands for no biases
    importance: Floats  # by case


class _Point(NamedTuple):
    values: Floats
    loss: float
    chances: Floats  # by case and rival
    slopes: Singles  # of the loss, in each of their scores
    bias_slopes: Floats


def regress(cases: Cases, starting: Floats, biased: int, pull: float = _WEIGHT_PULL) -> tuple[Floats, Floats]:
    """Returns the weights, and the biases by row and trait."""
    shared, traits = len(starting), cases.traits.shape[1]
    centre = np.concatenate([starting, np.zeros(biased * traits)])
    pulls = np.concatenate([np.full(shared, pull), np.full(biased * traits, _BIAS_PULL)])

    inputs = cases.inputs.reshape(-1, shared)

    def tried(values: Floats) -> _Point:
        biases = np.concatenate([values[shared:], np.zeros(traits)]).reshape(-1, traits)
        slopes = (inputs @ values[:shared].astype(np.float32)).reshape(cases.bias_rows.shape)
        chances, bias_slopes = np.empty(slopes.shape), np.zeros_like(biases)
        loss = judge_cases(slopes, *cases[1:], biases, _WRONG_LABELS, chances, bias_slopes)
        return _Point(values, loss + pulls @ (values - centre) ** 2 / 2, chances, slopes, bias_slopes)

    point = tried(centre)
    for _ in range(_MOST_STEPS if len(inputs) else 0):
        slope = np.concatenate([point.slopes.ravel() @ inputs, point.bias_slopes[:-1].ravel()])
        curvature = _curvature(cases, point.chances, len(centre)) + np.diag(pulls)
        step, before = np.linalg.solve(curvature, slope + pulls * (point.values - centre)), point
        for halvings in range(10):
            if (other := tried(before.values - step / 2**halvings)).loss < before.loss:
                point = other
                break
        if before.loss - point.loss < _SMALL_GAIN:
            break
    return point.values[:shared], point.values[shared:].reshape(biased, traits)


def _curvature(cases: Cases, chances: Floats, size: int) -> Floats:
    """Only steps depend on it, so the likeliest wrong rivals stand for all."""
    wrong, least = chances[:, 1:], _NO_CURVATURE
    if len(curved := wrong[wrong >= least]) > _MOST_CURVED:
        least = float(np.partition(curved, -_MOST_CURVED)[-_MOST_CURVED])
    factors = np.empty((min(len(curved), _MOST_CURVED), size + cases.traits.shape[1]), np.float32)
    count, covered = factor_curvature(*cases[:3], chances, least, factors)
    square = factors[:count].T @ factors[:count]
    return square[:size, :size].astype(np.float64) * (max(wrong.sum() / covered, 1) if count else 1)
