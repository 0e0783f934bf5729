"""The passes over the cases of a softmax regression. stream_nb.model.stack.regression describes them."""

import math

import numpy as np
from numba import uint64

from stream_nb.kernels.jit import Floats, Ints, Singles, kernel


@kernel
def judge_cases(
    scores: Singles,
    traits: Floats,
    bias_rows: Ints,
    importance: Floats,
    biases: Floats,
    wrong_labels: float,
    chances: Floats,
    bias_slopes: Floats,
) -> float:
    """Returns the loss, and turns `scores`, which lack the biases, into its slopes.

    A rival's chance is its probability times the case's importance, less the chance that the label is wrong.
    """
    loss, rivals = 0.0, uint64(scores.shape[1])
    for case in range(uint64(len(scores))):
        highest, total = -np.inf, 0.0
        for rival in range(rivals):
            score = np.float64(scores[case, rival])
            for trait in range(uint64(traits.shape[1])):
                score += traits[case, trait] * biases[uint64(bias_rows[case, rival]), trait]
            chances[case, rival], highest = score, max(highest, score)
        for rival in range(rivals):
            chances[case, rival] = math.exp(
                max(chances[case, rival] - highest, -60.0)
            )  # or singles underflow
            total += chances[case, rival]
        likelihood = chances[case, 0] / total + wrong_labels / rivals
        belief = importance[case] * chances[case, 0] / total / likelihood
        loss -= importance[case] * math.log(likelihood)
        for rival in range(rivals):
            chances[case, rival] *= belief / total
            slope = chances[case, rival] - belief * (rival == 0)
            scores[case, rival] = slope * (abs(slope) > 1e-20)
            for trait in range(uint64(traits.shape[1])):
                bias_slopes[uint64(bias_rows[case, rival]), trait] += slope * traits[case, trait]
    return loss


@kernel
def factor_curvature(
    inputs: Singles, traits: Floats, bias_rows: Ints, chances: Floats, least: float, factors: Singles
) -> tuple[int, float]:
    """Write a row for each wrong rival of this chance or more, such that the rows' squares are the curvature.

    That is the spread of a case's inputs, so these are Welford's updates to it. Returns how many there are,
    and their chances' sum.
    """
    shared, each, width = uint64(inputs.shape[2]), uint64(traits.shape[1]), uint64(factors.shape[1])
    mean, count, covered = np.empty(factors.shape[1], np.float32), 0, 0.0
    for case in range(uint64(len(inputs))):
        mass, first = chances[case, 0], count
        for rival in range(uint64(1), uint64(inputs.shape[1])):
            mass += chances[case, rival] * (chances[case, rival] < least)
        for rival in range(uint64(1), uint64(inputs.shape[1])):
            chance, row = chances[case, rival], uint64(count)
            if chance < least or count == len(factors):
                continue
            for at in range(shared):
                factors[row, at] = inputs[case, rival, at] - inputs[case, 0, at]
            for at in range(shared, width):
                factors[row, at] = 0
            for trait in range(each):
                factors[row, shared + uint64(bias_rows[case, rival]) * each + trait] += traits[case, trait]
                factors[row, shared + uint64(bias_rows[case, 0]) * each + trait] -= traits[case, trait]
            share, scale = (
                np.float32(chance / (mass + chance)),
                np.float32(math.sqrt(chance * mass / (mass + chance))),
            )
            for at in range(width * uint64(count == first)):
                mean[at] = 0
            for at in range(width):
                gap = factors[row, at] - mean[at]
                mean[at], factors[row, at] = mean[at] + share * gap, scale * gap
            count, mass, covered = count + 1, mass + chance, covered + chance
    return count, covered
