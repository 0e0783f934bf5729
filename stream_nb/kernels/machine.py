"""Single instructions that numba has no word for. LLVM finds each processor's own form of them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import int64, types, uint32, uint64
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _INT, _LONG, _WIDE = (ir.IntType(bits) for bits in (8, 32, 64, 128))


def instruction(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes one from a function of a builder and the arguments. A kind of None takes any array."""

    def define(build: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            arguments = []
            for at, (kind, given) in enumerate(zip(kinds, signature.args[0], strict=True)):
                value = builder.extract_value(packed[0], at)
                arguments.append(
                    _Memory(context, builder, given, value)
                    if kind is None
                    else context.cast(builder, value, given, kind)
                )
            return build(builder, *arguments) or context.get_dummy_value()

        def typed(_: Any, *given: Any) -> Any:
            return result(types.StarArgTuple.from_types(given)), generate

        typed.__name__ = build.__name__
        return intrinsic(typed)

    return define


class _Memory:
    """An array's items, which are read and written several at once. Places count through all dimensions."""

    def __init__(self, context: Any, builder: Any, kind: Any, array: Any) -> None:
        self._context, self._builder, self._bits = context, builder, kind.dtype.bitwidth
        self._array = context.make_array(kind)(context, builder, array)

    def address(self, at: Any) -> Any:
        return self._builder.gep(self._array.data, [at])

    def load(self, at: Any, kind: Any) -> Any:
        return self._builder.load(self._checked(at, kind), align=1)

    def store(self, at: Any, value: Any) -> None:
        self._builder.store(value, self._checked(at, value.type), align=1)

    def _checked(self, at: Any, kind: Any) -> Any:
        context, builder = self._context, self._builder
        if context.enable_boundscheck:
            last = builder.add(at, _LONG(context.get_abi_sizeof(kind) * 8 // self._bits - 1))
            for place in at, last:
                cgutils.do_boundscheck(context, builder, place, self._array.nitems)
        return builder.bitcast(self.address(at), kind.as_pointer())


def spread(builder: Any, value: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, lanes)([0] * lanes))


def gathered(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """All the lanes, combined by halves."""
    lanes = half = vector.type.count
    while half := half // 2:
        order = ir.VectorType(_INT, lanes)([lane ^ half for lane in range(lanes)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, order))
    return builder.extract_element(vector, _INT(0))


@instruction(uint64, None, uint64)
def octet(builder: Any, data: _Memory, at: Any) -> Any:
    """Eight bytes as one number, with the first lowest."""
    return data.load(at, _LONG)


@instruction(types.none, None, uint64, uint64)
def put_octet(builder: Any, data: _Memory, at: Any, value: Any) -> None:
    data.store(at, value)


@instruction(types.none, None, uint64, None, uint64)
def copy_32(builder: Any, source: _Memory, start: Any, target: _Memory, at: Any) -> None:
    target.store(at, source.load(start, ir.VectorType(_BYTE, 32)))


def _having(size: int) -> Any:
    def having(builder: Any, data: _Memory, at: Any, bits: Any) -> Any:
        """A bit for each of so many bytes, which is set if the byte has any of these bits."""
        found = builder.and_(data.load(at, ir.VectorType(_BYTE, size)), spread(builder, bits, size))
        flags = builder.bitcast(builder.icmp_unsigned("!=", found, found.type(None)), ir.IntType(size))
        return builder.zext(flags, _LONG)

    return instruction(uint64, None, uint64, types.uint8)(having)


having_32, having_64 = _having(32), _having(64)


@instruction(uint64, None, uint64, uint32)
def least_xor_8(builder: Any, numbers: _Memory, at: Any, key: Any) -> Any:
    """The least of eight 32-bit numbers, each after an exclusive or with the key."""
    found = builder.xor(numbers.load(at, ir.VectorType(_INT, 8)), spread(builder, key, 8))
    least = gathered(builder, found, lambda a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b))
    return builder.zext(least, _LONG)


@instruction(int64, uint64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """Its place, or 64 if none is set."""
    return builder.cttz(bits, ir.IntType(1)(0))


@instruction(uint64, uint64)
def without_lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.and_(bits, builder.sub(bits, _LONG(1)))


@instruction(int64, uint64)
def bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@instruction(uint64, uint64, uint64)
def folded_product(builder: Any, first: Any, second: Any) -> Any:
    """The exclusive or of the two halves of the whole product."""
    whole = builder.mul(builder.zext(first, _WIDE), builder.zext(second, _WIDE))
    return builder.xor(builder.trunc(whole, _LONG), builder.trunc(builder.lshr(whole, _WIDE(64)), _LONG))


@instruction(types.none, types.boolean)
def assume(builder: Any, fact: Any) -> None:
    """Tell the compiler what always holds, such as an array's width, which then takes no multiplication."""
    builder.assume(fact)


@instruction(types.none, None, uint64)
def prefetch(builder: Any, array: _Memory, at: Any) -> None:
    """Start to bring an item into the cache. Any place is safe."""
    address = builder.bitcast(array.address(at), _BYTE.as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(function, [address, _INT(0), _INT(3), _INT(1)])
