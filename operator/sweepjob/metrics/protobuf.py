"""Protocol buffers' wire format. The protobuf library alone would double the sidecar's size."""

from collections.abc import Iterator
from typing import Protocol, overload

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5


class Data(Protocol):
    """Bytes, in memory or not."""

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: int, /) -> int: ...
    @overload
    def __getitem__(self, part: slice, /) -> bytes: ...


def spans(data: Data, position: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each field's number, and where its value starts and ends. Raises LookupError if this is no message."""
    while position < end:
        key, start = varint(data, position)
        if key & 7 == _BYTES:
            length, start = varint(data, start)
            position = start + length
        elif key & 7 == _VARINT:
            position = varint(data, start)[1]
        else:
            position = start + {_FIXED64: 8, _FIXED32: 4}[key & 7]
        if position > end:
            raise IndexError("a field is longer than its message")
        yield key >> 3, start, position


def fields(message: bytes) -> list[tuple[int, bytes]]:
    """Each field's number and its undecoded value."""
    return [(number, message[start:end]) for number, start, end in spans(message, 0, len(message))]


def varint(data: Data, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    if (first := data[position]) < 0x80:
        return first, position + 1
    value = 0
    for index in range(10):
        byte = data[position + index]
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise IndexError("a varint has at most ten bytes")
