"""A local sweep's folder: its records in one SQLite file, and each trial's logs and outputs."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path

from pydantic import ValidationError

from sweepjob.api.base import Model
from sweepjob.api.names import trial_index
from sweepjob.api.ranking import Standing
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.errors import NotFoundError, SweepError

FOLDER = ".sweepjob"
FORMAT = 1
"""Kept in SQLite's `user_version`. A release that raises it must still open every earlier format."""

_DATABASE = "sweep.db"
_BATCH_SIZE = 100
# The manifest is the user's to edit and the status is the runner's, so neither overwrites the other.
_SCHEMA = (
    "CREATE TABLE sweep (manifest TEXT NOT NULL, status TEXT NOT NULL, saved_at REAL NOT NULL, revision INTEGER)",
    "CREATE TABLE trials (number INTEGER PRIMARY KEY, revision INTEGER NOT NULL, record TEXT NOT NULL)",
    "CREATE INDEX changes ON trials (revision)",
    "CREATE TABLE stops (number INTEGER PRIMARY KEY)",
    f"PRAGMA user_version = {FORMAT}",
)
_STANDING = "json_extract(record, '$.status.phase'), json_extract(record, '$.status.score')"


class Store:
    """Any number of processes may read and edit a sweep. Only the one that runs it saves."""

    def __init__(self, project: Path, name: str) -> None:
        self.project = project
        """The folder that trials start in."""
        self.name = name
        self.path = project / FOLDER / name
        self.code_ledger = self.path / "code.json"
        self._known: tuple[object, int, dict[int, SweepTrial]] = (None, 0, {})

    @classmethod
    def all_in(cls, project: Path) -> list[Store]:
        stores = (cls(project, database.parent.name) for database in sorted(project.glob(f"{FOLDER}/*/{_DATABASE}")))
        return [store for store in stores if store.exists()]

    def exists(self) -> bool:
        return (self.path / _DATABASE).is_file()

    def outputs(self, index: int) -> Path:
        return self.path / "trials" / str(index) / "outputs"

    def attempt_folder(self, index: int, attempt: int) -> Path:
        return self.path / "trials" / str(index) / f"attempt-{attempt}"

    def log(self, index: int, attempt: int) -> Path:
        return self.attempt_folder(index, attempt) / "log.txt"

    def set_outputs_aside(self, index: int, attempt: int) -> None:
        """Moves a retried trial's files to the last attempt that they are from. It does so only once."""
        aside = self.attempt_folder(index, attempt) / "discarded-outputs"
        if not aside.exists():
            for folder in (self.outputs(index), aside.parent):
                folder.mkdir(parents=True, exist_ok=True)
            self.outputs(index).rename(aside)

    def create(self, job: SweepJob, now: float, trials: Iterable[SweepTrial] = ()) -> None:
        """The sweep appears whole or, after a crash, not at all."""
        draft = self.path / f"{_DATABASE}.new"
        draft.unlink(missing_ok=True)
        with self._explained(), closing(sqlite3.connect(draft)) as database, database:
            database.execute("BEGIN")
            for statement in _SCHEMA:
                database.execute(statement)
            database.execute("INSERT INTO sweep VALUES (?, ?, ?, 1)", (_manifest(job), _json(job.status), now))
            database.executemany(
                "INSERT INTO trials VALUES (?, 1, ?)", ((each.spec.index, _json(each)) for each in trials)
            )
        draft.replace(self.path / _DATABASE)

    def erase(self) -> None:
        """Removes the records first, so that a sweep is never left with part of its files."""
        for path in self.path.glob(f"{_DATABASE}*"):
            path.unlink()
        self.code_ledger.unlink(missing_ok=True)
        if (trials := self.path / "trials").exists():
            shutil.rmtree(trials)

    def save(self, status: SweepStatus, trials: Iterable[SweepTrial], now: float) -> None:
        """Stores all of it or, after a crash, none."""
        rows = [(trial.spec.index, _json(trial)) for trial in trials]
        with self._transaction(write=True) as database:
            # It spares `standings` from parsing every record. A file without it gives the same answers.
            database.execute(f"CREATE INDEX IF NOT EXISTS standings ON trials ({_STANDING})")
            database.execute("UPDATE sweep SET status = ?, saved_at = ?, revision = revision + 1", (_json(status), now))
            database.executemany("REPLACE INTO trials VALUES (?, (SELECT revision FROM sweep), ?)", rows)

    def edit(self, change: Callable[[SweepJob], SweepJob]) -> None:
        """Makes the changed manifest the next generation."""
        with self._transaction(write=True) as database:
            before = self._sweep(database)
            if (after := change(before)) != before:
                metadata = after.metadata.model_copy(update={"generation": (before.metadata.generation or 0) + 1})
                edited = after.model_copy(update={"metadata": metadata})
                database.execute("UPDATE sweep SET manifest = ?", (_manifest(edited),))

    def request_stop(self, index: int) -> None:
        with self._transaction(write=True) as database:
            database.execute("REPLACE INTO stops VALUES (?)", (index,))

    def withdraw_stops(self, indices: Iterable[int]) -> None:
        with self._transaction(write=True) as database:
            database.executemany("DELETE FROM stops WHERE number = ?", zip(indices))

    def stops(self) -> list[int]:
        """The trials that the user has asked to stop."""
        with self._transaction() as database:
            return [index for (index,) in database.execute("SELECT number FROM stops")]

    def saved_at(self) -> float:
        with self._transaction() as database:
            return float(database.execute("SELECT saved_at FROM sweep").fetchone()[0])

    def sweep(self) -> SweepJob:
        with self._transaction() as database:
            return self._sweep(database)

    def standings(self, phase: TrialPhase | None = None) -> list[Standing]:
        with self._transaction() as database:
            rows = database.execute(f"SELECT {_STANDING}, number FROM trials")
            return [Standing(TrialPhase(own), score, index) for own, score, index in rows if phase in (None, own)]

    def numbered(self, indices: Sequence[int]) -> list[SweepTrial]:
        marks = ",".join("?" * len(indices))
        with self._transaction() as database:
            rows = database.execute(f"SELECT record FROM trials WHERE number IN ({marks})", indices)
            return [self._trial(record) for (record,) in rows]

    def trials(self) -> Iterator[SweepTrial]:
        """By index, a few at a time, so that a slow reader holds up no runner."""
        with self._transaction() as database:
            sweep = _incarnation(self._sweep(database))
            indices = [index for (index,) in database.execute("SELECT number FROM trials ORDER BY number")]
        for batch in batched(indices, _BATCH_SIZE, strict=False):
            yield from sorted(self.numbered(batch), key=lambda trial: trial.spec.index)
        if _incarnation(self.sweep()) != sweep:
            raise SweepError(f"the sweep {self.name!r} was started over while it was being read")

    def result(self) -> SweepResult:
        """Reads only the trials that have changed since the last call."""
        with self._transaction() as database:
            job = self._sweep(database)
            _, seen, trials = self._known if self._known[0] == _incarnation(job) else (None, 0, {})
            (revision,) = database.execute("SELECT revision FROM sweep").fetchone()
            rows = database.execute("SELECT number, record FROM trials WHERE revision > ?", (seen,)).fetchall()
        with self._explained():
            trials = trials | {index: self._trial(record) for index, record in rows}
        self._known = (_incarnation(job), revision, trials)
        return SweepResult(sweep=job, trials=[trials[index] for index in sorted(trials)])

    # Output folders are worked out anew on each reading, because the project may have been moved.
    def _sweep(self, database: sqlite3.Connection) -> SweepJob:
        manifest, stored = database.execute("SELECT manifest, status FROM sweep").fetchone()
        status = SweepStatus.model_validate_json(stored)
        if (best := status.best_trial) and best.outputs:
            outputs = str(self.outputs(trial_index(best.name)))
            status = status.model_copy(update={"best_trial": best.model_copy(update={"outputs": outputs})})
        return SweepJob.model_validate_json(manifest).model_copy(update={"status": status})

    def _trial(self, record: str) -> SweepTrial:
        trial = SweepTrial.model_validate_json(record)
        if trial.status.outputs in (None, outputs := str(self.outputs(trial.spec.index))):
            return trial
        return trial.model_copy(update={"status": trial.status.model_copy(update={"outputs": outputs})})

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        if not self.exists():
            raise NotFoundError(f"there is no sweep {self.name!r} in {self.project}: `sweepjob list` shows them all")
        # The default rollback journal, unlike a write-ahead log, also works on network and read-only file systems.
        address = f"{(self.path / _DATABASE).absolute().as_uri()}?mode=rw"
        with self._explained(), closing(sqlite3.connect(address, timeout=60, uri=True)) as database, database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise SweepError(f"{self.path} was written by a later release: upgrade SweepJob to open it")
            yield database

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValidationError) as error:
            cause = str(error).partition("\n")[0]
            raise SweepError(f"the records in {self.path / _DATABASE} cannot be used: {cause}") from error


def _incarnation(job: SweepJob) -> object:
    """An imported sweep keeps its uid."""
    return job.metadata.uid, job.metadata.creation_timestamp


def _json(model: Model) -> str:
    return model.model_dump_json(by_alias=True, exclude_none=True)


def _manifest(job: SweepJob) -> str:
    return job.model_dump_json(by_alias=True, exclude_none=True, exclude={"status"})
