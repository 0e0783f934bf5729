"""The stacker's weights, as a model file and the model log hold them."""

from itertools import chain

import msgspec

from stream_nb.kernels.stacking import INPUTS, TRAITS

_GREATEST = 1e100  # so that no score overflows


class Stacking(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # For each input, and last for the log of the class's messages. All classes share them.
    weights: list[float]
    biases: dict[str, list[float]]  # by class name, for each trait of a message
    clock: int = 0  # the labels learned when it was fitted
    messages: float = 0  # what they then weighed
    awaited: int = 0  # if its sample was left out: the members that a new one needs

    def __post_init__(self) -> None:
        is_finite = all(abs(one) < _GREATEST for one in chain(self.weights, *self.biases.values()))
        if not is_finite or len(self.weights) != INPUTS + 1 or {*map(len, self.biases.values())} - {TRAITS}:
            raise ValueError("its stacker has weights of another shape")
