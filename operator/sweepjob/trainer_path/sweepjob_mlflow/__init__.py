"""An MLflow plugin that writes each metric to a journal at the moment when the script logs it.

MLflow's requests say neither which rank sent them nor, if they are asynchronous, in what order they were logged.
This module holds what the plugin and the journal's reader agree on. It does not import MLflow.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

JOURNAL_FILE = "mlflow.jsonl"
"""It lies beside $SWEEP_METRICS_FILE."""
JOURNALED = "/journaled"
"""Starts the path of a request whose metrics are in the journal already."""


def open_journal(path: Path) -> int:
    """A descriptor that reads and appends. Whoever may use the folder may use the file, whichever user made it."""
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with suppress(PermissionError):
        os.fchmod(descriptor, path.parent.stat().st_mode & 0o666)
    return descriptor


def encode_entry(
    run_id: str, points: Sequence[tuple[str, float, int, int, bool]], process: int | None, *, is_rank_zero: bool
) -> bytes:
    """Write it in one go, so that the lines of several processes never mix."""
    # The first newline ends whatever a process left behind that was killed as it wrote.
    return f"\n{json.dumps([run_id, points, process, is_rank_zero], separators=(',', ':'))}\n".encode()
