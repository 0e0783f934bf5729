"""The wrapping of model files and log records: a magic string, a version, a checksum, and data only."""

import struct
import zlib
from typing import Any, Generic, TypeVar

import msgspec
import zstandard

from stream_nb.errors import FormatError

_HEADER = struct.Struct("<8sHI")
_FREE_BYTES, _MOST_GROWTH = 128 << 20, 200
_STEP_BYTES = 16 << 20
_Content = TypeVar("_Content")


class Envelope(Generic[_Content]):
    def __init__(self, name: str, magic: bytes, version: int, content: Any) -> None:
        self._name, self._magic, self._version = name, magic, version
        self._decoder = msgspec.msgpack.Decoder(content)

    def holds(self, data: bytes) -> bool:
        return data.startswith(self._magic)

    def seal(self, content: _Content) -> bytes:
        plain = msgspec.msgpack.encode(content)
        # Zeros after the frame keep very repetitive content within the limit that `open` sets.
        body = zstandard.compress(plain, level=1).ljust((len(plain) - _FREE_BYTES) // _MOST_GROWTH + 1, b"\0")
        return _HEADER.pack(self._magic, self._version, zlib.crc32(body)) + body

    def open(self, data: bytes) -> _Content:
        if len(data) < _HEADER.size or not self.holds(data):
            raise FormatError(f"it is not a stream-nb {self._name}")
        _, version, checksum = _HEADER.unpack_from(data)
        if version != self._version:
            raise FormatError(
                f"it has format version {version} and this release reads version {self._version}: "
                "it is damaged, or needs a newer stream-nb"
            )
        body = data[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise FormatError("it is damaged: its checksum does not match")
        try:
            content: _Content = self._decoder.decode(_unpacked(body))
        except (zstandard.ZstdError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise FormatError(f"it is malformed, or needs a newer stream-nb: {error}") from None
        return content


def _unpacked(body: bytes) -> bytes | bytearray:
    """Streaming allocates what is really there, whatever size the frame claims."""
    size, plain = zstandard.frame_content_size(body), bytearray()
    if not 0 <= size <= _FREE_BYTES + _MOST_GROWTH * len(body):
        raise FormatError(f"it is malformed: its {len(body)} bytes claim to hold {size}")
    if size <= _STEP_BYTES:
        return zstandard.decompress(body)
    stream = zstandard.ZstdDecompressor().stream_reader(body)
    while len(plain) < size and (part := stream.read(min(size - len(plain), _STEP_BYTES))):
        plain += part
    return plain
