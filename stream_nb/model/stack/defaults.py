"""Where every fit starts, and what serves before the first. `benchmarks/starting_weights.py` prints them."""

from stream_nb.model.stack.stacking import Stacking

# fmt: off
_WEIGHTS = [  # a line for each group, in the order of its inputs
    -0.034, -0.272, 0.387, 0.337, 0.250, 0.297, 0.271, -0.585, -0.453, 0.158, -0.284,
    0.684, -1.021, 0.165, 0.579, -0.768, 0.377, 0.682, -0.935, -1.021, 0.081, -0.122,
    0.001, -0.401, -0.213, 0.682, 0.035, 0.365, 0.312, -0.515, -0.707, 0.263, -0.100,
    0.089, -0.218, 0.351, 0.026, -0.250, 0.018, 0.250, -0.691, -0.442, -0.035, -0.084,
    0.679,
]
# fmt: on

STARTING = Stacking(_WEIGHTS, {})
