"""Reads the scalars in a TensorBoard event file while it is being written.

A file is a series of TFRecords, each an `Event` protocol buffer.
"""

import os
import struct
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sweepjob.metrics.protobuf import fields, varint

_HEADER = struct.Struct("<QI")
_FOOTER_BYTES = 4
_PIECE_BYTES = 256 * 1024
"""Larger records hold images or graphs, and are skipped unread."""

# By TensorFlow's DataType: how tensor_content packs a value, and the field that holds it otherwise.
_TENSOR_TYPES = {1: ("<f", 5), 2: ("<d", 6), 3: ("<i", 7), 9: ("<q", 10)}


class Scalar(NamedTuple):
    tag: str
    step: int
    value: float


class EventFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def read(self) -> list[Scalar] | None:
        """The scalars in the next whole records, or None if there is none yet. Raises ValueError if damaged."""
        # Opening the file anew, unlike asking for its size, makes NFS look for what another mount wrote.
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            data = os.pread(descriptor, _PIECE_BYTES, self._offset)
        finally:
            os.close(descriptor)
        scalars: list[Scalar] = []
        position = 0
        while position + _HEADER.size <= len(data):
            length, checksum = _HEADER.unpack_from(data, position)
            if checksum != _masked_crc32c(data[position : position + 8]):
                if position:
                    break
                raise ValueError(f"it is damaged at byte {self._offset}")
            start = position + _HEADER.size
            end = start + length + _FOOTER_BYTES
            if end <= len(data):
                scalars += _scalars(data[start : start + length])
            elif end - position <= _PIECE_BYTES:
                break
            position = end
        self._offset += position
        return scalars if position and self._offset < 2**62 else None


@lru_cache
def _masked_crc32c(data: bytes) -> int:
    """Only records' lengths are checked, and a file has few different ones."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _scalars(record: bytes) -> list[Scalar]:
    """Event has step = 2 and summary = 5; Summary has value = 1; Value has tag = 1, simple_value = 2, tensor = 8."""
    scalars = []
    try:
        event = dict(fields(record))
        step = _signed(event.get(2, b"\0"))
        for number, entry in fields(event.get(5, b"")):
            value = dict(fields(entry)) if number == 1 else {}
            scalar = _unpack("<f", value[2]) if 2 in value else _tensor(value[8]) if 8 in value else None
            if scalar is not None and 1 in value:
                scalars.append(Scalar(value[1].decode(errors="replace"), step, scalar))
    except IndexError, KeyError, struct.error:
        pass  # Not an event as we know them.
    return scalars


def _tensor(message: bytes) -> float | None:
    """TensorProto has dtype = 1, tensor_shape = 2 and tensor_content = 4. A scalar's shape is empty."""
    tensor = dict(fields(message))
    data_type = _signed(tensor.get(1, b"\0"))
    if data_type not in _TENSOR_TYPES or tensor.get(2):
        return None
    layout, field = _TENSOR_TYPES[data_type]
    if 4 in tensor:
        return _unpack(layout, tensor[4])
    return _unpack(layout, tensor[field]) if layout in ("<f", "<d") else float(_signed(tensor[field]))


def _unpack(layout: str, data: bytes) -> float:
    value = float(struct.unpack(layout, data)[0])
    if layout == "<f":
        # 0.95 in single precision is 0.949999988..., which would miss a target of 0.95.
        for digits in (6, 7, 8):
            if struct.pack(layout, short := min(max(float(f"{value:.{digits}g}"), -3.4e38), 3.4e38)) == data:
                return short
    return value


def _signed(data: bytes) -> int:
    value = varint(data, 0)[0]
    return value - 2**64 if value >= 2**63 else value
