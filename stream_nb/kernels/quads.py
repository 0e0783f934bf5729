"""Four floats that kernels compute with at once, through the usual operators.

A number after a quad stands for four of itself. A comparison gives 1 in a lane where it holds, or else 0.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import float64, types, uint64
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from stream_nb.kernels.machine import gathered, instruction, spread

LANES = 4
_FUSED = ["contract"]  # a product and a sum may be one instruction
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _QuadType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Quad")


_QUAD = _QuadType()
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@lower_cast(types.Number, _QuadType)  # type: ignore[untyped-decorator]
def _from_number(context: Any, builder: Any, given: Any, _: Any, value: Any) -> Any:
    return spread(builder, context.cast(builder, value, given, float64), LANES)


@instruction(_QUAD, _QUAD)
def quad(builder: Any, number: Any) -> Any:
    return number


@instruction(_QUAD, None, uint64)
def quad_at(builder: Any, floats: Any, at: Any) -> Any:
    return floats.load(at, _VECTOR)


@instruction(types.none, None, uint64, _QUAD)
def put_quad(builder: Any, floats: Any, at: Any, value: Any) -> None:
    floats.store(at, value)


@instruction(float64, _QUAD)
def lane_sum(builder: Any, value: Any) -> Any:
    return gathered(builder, value, builder.fadd)


@instruction(float64, _QUAD)
def lane_product(builder: Any, value: Any) -> Any:
    return gathered(builder, value, builder.fmul)


@instruction(float64, _QUAD, uint64)
def lane(builder: Any, value: Any, at: Any) -> Any:
    return builder.extract_element(value, at)


@instruction(_QUAD, _QUAD, _QUAD)
def lesser(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return build(builder, *(context.cast(builder, value, kind, _QUAD) for value, kind in pairs))

    type_callable(function)(lambda _: lambda first, second: _QUAD if first is _QUAD else None)
    lower_builtin(function, _QuadType, types.Any)(generate)


def _exceeds(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), _VECTOR([1.0] * LANES), _VECTOR(None))


_define(operator.add, lambda builder, first, second: builder.fadd(first, second, flags=_FUSED))
_define(operator.sub, lambda builder, first, second: builder.fsub(first, second, flags=_FUSED))
_define(operator.mul, lambda builder, first, second: builder.fmul(first, second, flags=_FUSED))
_define(operator.truediv, lambda builder, first, second: builder.fdiv(first, second))
_define(operator.gt, _exceeds)
