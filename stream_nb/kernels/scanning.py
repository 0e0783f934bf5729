"""What the kernels that read UTF-8 share. Texts come with a SEPARATOR before, between and after them."""

from typing import Any

from numba import int64, uint64

from stream_nb.kernels.jit import step
from stream_nb.kernels.machine import having_32, lowest_bit

SEPARATOR = 0xFF  # never occurs in UTF-8
HIGH_BIT = 0x80  # of every byte beyond ASCII


@step
def next_beyond_ascii(data: Any, at: int) -> int:
    """There must be one, such as the last SEPARATOR."""
    while data[uint64(at)] < HIGH_BIT:
        bits = having_32(data, at, HIGH_BIT)
        while not bits:
            at += 32
            bits = having_32(data, at, HIGH_BIT)
        at += lowest_bit(bits)
    return at


@step
def character_at(data: Any, at: int) -> tuple[int, int]:
    """The code and the width of one that is beyond ASCII."""
    lead, second = int64(data[uint64(at)]), data[uint64(at + 1)] & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    rest = second << 6 | data[uint64(at + 2)] & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | rest, 3
    return (lead & 0x07) << 18 | rest << 6 | data[uint64(at + 3)] & 0x3F, 4
