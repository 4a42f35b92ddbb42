"""Writes W&B's run files, for tests that cannot afford its client. tests/frameworks reads the client's own."""

import json
import socket
import struct
import zlib
from pathlib import Path

BLOCK = 32 * 1024
HEADER = b":W&B\xe1\xbe\0"


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def field(number, value):
    value = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _items(values, path=()):
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _items(value, (*path, name))
        else:
            yield field(1, b"".join(field(2, part) for part in (*path, name)) + field(16, json.dumps(value)))


def row(values=None, **named):
    return field(2, b"".join(_items((values or {}) | named)))


def old_row(**values):
    """As clients before 0.18 write it."""
    return field(2, b"".join(field(1, field(1, name) + field(16, json.dumps(each))) for name, each in values.items()))


def summary(**values):
    return field(3, b"".join(_items(values)))


def axis(name, step_metric):
    return field(12, field(2 if name.endswith("*") else 1, name) + field(4, step_metric))


def began(host=None):
    return field(17, field(13, host or socket.gethostname()))


GAVE_STEP = field(11, field(3, _varint(61 << 3) + b"\1"))
EXIT = field(18, b"")


def framed(records, offset=0):
    """The bytes that add these records to a file of that size."""
    data = bytearray(b"" if offset else HEADER)
    for record in records:
        for start, end in _cuts(record, offset, data):
            kind = bytes([{(1, 1): 1, (1, 0): 2, (0, 0): 3, (0, 1): 4}[start is None, end >= len(record)]])
            chunk = kind + record[start:end]
            data += struct.pack("<IH", zlib.crc32(chunk), len(chunk) - 1) + chunk
    return bytes(data)


def _cuts(record, offset, data):
    start = None
    while start is None or start < len(record):
        if (room := -(offset + len(data)) % BLOCK) < 7:
            data += bytes(room)
            room = BLOCK
        yield start, (end := (start or 0) + room - 7)
        start = end


class RunFile:
    """A run that begins now, as the client would begin it with these variables."""

    def __init__(self, variables, name="a", *, root=None, pid=0, host=None, is_marked=True):
        mark = f"-{variables['WANDB_X_SYNC_DIR_SUFFIX']}" if is_marked else ""
        self.folder = Path(root or variables["WANDB_DIR"], "wandb", f"offline-run-20270101_120000-{name}{mark}")
        (self.folder / "logs").mkdir(parents=True)
        (self.folder / "logs/debug.log").write_text(f"2027-01-01 12:00:00,000 INFO    MainThread:{pid} [setup.py] Hi\n")
        self.path = self.folder / f"run-{name}.wandb"
        self.write(began(host))

    def write(self, *records):
        with self.path.open("ab") as file:
            file.write(framed(records, file.tell()))
        return self


def script(*rows):
    """Python code that leaves a run with these rows."""
    return f"""
import os
run = os.environ["WANDB_DIR"] + "/wandb/offline-run-0-a-" + os.environ["WANDB_X_SYNC_DIR_SUFFIX"]
os.makedirs(run)
open(run + "/run-a.wandb", "wb").write({framed(map(row, rows))!r})
"""
