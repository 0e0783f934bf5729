"""Forgetting, by letting each label weigh more than the last rather than shrinking all that came before.

Time is the number of labels learned. A label's weight, the unit, rises in steps, and falls back after an era,
when all counts are divided at once. So there is one pass over the vocabulary in every four half-lives.
"""

from dataclasses import dataclass

ONE = 1 << 16  # counts are fixed-point, so that a label can come to weigh less than one
FADED = ONE // 256  # at the end of an era, what weighs less is dropped

_STEPS_A_HALF_LIFE = 16
_HALF_LIVES_AN_ERA = 4
_STEPS_AN_ERA = _STEPS_A_HALF_LIFE * _HALF_LIVES_AN_ERA
_UNITS = [round(ONE * 2 ** (step / _STEPS_A_HALF_LIFE)) for step in range(_STEPS_AN_ERA)]


@dataclass(frozen=True)
class Decay:
    half_life: int | None

    def unit(self, clock: int) -> int:
        return _UNITS[self.step(clock) % _STEPS_AN_ERA]

    def half_lives(self, clock: int) -> float:
        return self.step(clock) / _STEPS_A_HALF_LIFE

    def steady_for(self, clock: int) -> int:
        """How many labels from now on have the same unit."""
        if self.half_life is None:
            return 1 << 62
        return -(-(self.step(clock) + 1) * self.half_life // _STEPS_A_HALF_LIFE) - clock

    def shrinkage(self, clock: int, later: int) -> float:
        """What stored counts are multiplied by in between."""
        eras = self.step(later) // _STEPS_AN_ERA - self.step(clock) // _STEPS_AN_ERA
        return 2.0 ** (-_HALF_LIVES_AN_ERA * eras)

    def weight(self, step: int, clock: int) -> float:
        """What a label that was learned at this step has come to weigh."""
        return self.unit(clock) * 2 ** (min(step - self.step(clock), 0) / _STEPS_A_HALF_LIFE)

    def step(self, clock: int) -> int:
        return 0 if self.half_life is None else clock * _STEPS_A_HALF_LIFE // self.half_life
