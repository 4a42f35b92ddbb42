"""A local trial's files: those in its output folder, and those that it writes in its working folder.

While an attempt runs, the two are apart. Between attempts all are in the output folder, under the same relative names.
Each move is noted before it is made, so whatever a kill interrupts, `gather` puts right.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from sweepjob.errors import SweepError
from sweepjob.local.store import Store
from sweepjob.process.folders import Loan, Mirror, Rewritten

_SET_ASIDE = ("files", "above", "discarded-outputs")


class TrialFiles:
    def __init__(self, store: Store, index: int) -> None:
        self._store, self._index = store, index
        self.outputs = store.outputs(index)
        self.spare = self.outputs.with_name("spare")
        """A name for a file that is about to replace another."""
        self._place = self.outputs.with_name("work")
        self._lent = self.outputs.with_name("lent.json")
        self._moved = self.outputs.with_name("moved.json")

    @classmethod
    def left_open(cls, store: Store) -> Iterator[TrialFiles]:
        """Those of attempts that were running when their runner was killed."""
        return (cls(store, int(note.parent.name)) for note in store.path.glob("trials/*/lent.json"))

    def open(self, attempt: int, rewritten: Rewritten, private: Iterable[str], *, resumes: bool) -> Mirror:
        """Makes the attempt's working folder. If it `resumes`, that holds what the earlier attempts wrote in theirs."""
        self.outputs.mkdir(parents=True, exist_ok=True)
        self.gather()
        last = self._store.attempt_folder(self._index, attempt - 1)
        if not resumes:
            self._hand_back(last / "files")
        own = self.moved()
        folders = (name if _is_folder(self.outputs / kept) else str(Path(name).parent) for name, kept in own.items())
        mirror = Mirror(self._store.project, self._place, rewritten, [*private, *folders])
        folder = str(mirror.folder.relative_to(self._place))
        _note(self._lent, {"attempt": attempt, "folder": folder, "loan": mirror.loan})
        for path in self.written():
            self._unshare(path)
        self._hand_back(mirror.folder)
        if resumes and (above := last / "above").exists():
            _merge(above, self._place)
        return mirror

    def gather(self) -> None:
        """Moves what the last attempt wrote in its working folder, now that nothing of it runs."""
        if lent := _read(self._lent):
            loan, folder = Loan(lent["loan"]), self._place / lent["folder"]
            for name in loan.folders(self._place):
                shutil.rmtree(self._place / name / "__pycache__", ignore_errors=True)
            loan.withdraw(self._place)
            moves = dict(self._plan(folder, Path())) if _is_folder(folder) else {}
            _note(self._moved, self.moved() | moves)
            for name, kept in moves.items():
                (folder / name).rename(self.outputs / kept)
            _remove_empty(self._place)
            if self._place.exists():  # It wrote above its working folder, as in `../results`.
                _merge(self._place, self._store.attempt_folder(self._index, lent["attempt"]) / "above")
            self._lent.unlink()
        elif self._place.exists():  # It was still being made.
            shutil.rmtree(self._place)

    def moved(self) -> dict[str, str]:
        """By their names in the working folder, the names in the output folder of what has come from there."""
        return {name: kept for name, kept in _read(self._moved).items() if os.path.lexists(self.outputs / kept)}

    def written(self) -> Iterator[Path]:
        """Each plain file that has come from the working folder."""
        paths = (path for kept in self.moved().values() for path in _tree(self.outputs / kept))
        return (path for path in paths if path.is_file(follow_symlinks=False))

    def content(self) -> Iterator[tuple[str, Path]]:
        """All files, links and folders, by relative name. It changes nothing, so the trial may be running."""
        yield from content_of(self.outputs)
        yield from ((name, path) for name, path in self._in_work() if not os.path.lexists(self.outputs / name))

    def copy_to(self, folder: Path) -> None:
        with self.unmoved():
            for name, path in self.content():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                if _is_folder(path):
                    (folder / name).mkdir(exist_ok=True)
                else:
                    shutil.copy2(path, folder / name, follow_symlinks=False)

    @contextmanager
    def unmoved(self) -> Iterator[None]:
        """For a reader beside the runner. Raises SweepError if it may have missed something."""
        before = self._state()
        with suppress(FileNotFoundError):
            yield
            if self._state() == before:
                return
        raise SweepError(f"the files of trial {self._index} changed while they were being read: try again")

    def origins(self) -> dict[str, str]:
        """What `moved` is for a copy of the `content`."""
        ways = ([*map(str, reversed(Path(name).parents)), name] for name, _ in self._in_work())
        tops = (next((each for each in way if not os.path.lexists(self.outputs / each)), None) for way in ways)
        return self.moved() | {top: top for top in tops if top}

    def adopt(self, origins: dict[str, str]) -> None:
        _note(self._moved, origins)

    @property
    def is_empty(self) -> bool:
        return next(self.content(), None) is None

    def discard(self, rubbish: Path) -> None:
        """Moves all but the logs into that new folder. The output folder goes last, and at one stroke."""
        rubbish.mkdir(parents=True)
        earlier = (path for path in self.outputs.parent.glob("attempt-*/*") if path.name in _SET_ASIDE)
        for number, folder in enumerate([*earlier, self.outputs]):
            folder.rename(rubbish / str(number))
        self._moved.unlink(missing_ok=True)

    def _state(self) -> tuple[object, ...]:
        return self.outputs.exists(), _read(self._lent).get("attempt"), _read(self._moved)

    def _in_work(self) -> Iterator[tuple[str, Path]]:
        if lent := _read(self._lent):
            loan = Loan(lent["loan"])
            for name, path in content_of(self._place / lent["folder"]):
                if not (loan.holds(self._place, path) or "__pycache__" in Path(name).parts):
                    yield name, path

    def _plan(self, folder: Path, inner: Path) -> Iterator[tuple[str, str]]:
        """Folders of the same name are merged. A file whose name is taken gets a number."""
        for path in (folder / inner).iterdir():
            name = inner / path.name
            if not os.path.lexists(self.outputs / name):
                yield str(name), str(name)
            elif _is_folder(path) and _is_folder(self.outputs / name):
                yield from self._plan(folder, name)
            else:
                others = (name.with_stem(f"{name.stem}-{number}") for number in count(2))
                free = (each for each in others if not any(os.path.lexists(at / each) for at in (folder, self.outputs)))
                yield str(name), str(next(free))

    def _hand_back(self, folder: Path) -> None:
        for name, kept in self.moved().items():
            if os.path.lexists(self.outputs / kept):
                _merge(self.outputs / kept, folder / name)
        self._moved.unlink(missing_ok=True)

    def _unshare(self, path: Path) -> None:
        """Finished trials share identical files, which this one may now overwrite."""
        if path.stat().st_nlink > 1:
            self.spare.unlink(missing_ok=True)
            shutil.copy2(path, self.spare)
            self.spare.replace(path)


def _is_folder(path: Path) -> bool:
    return path.is_dir(follow_symlinks=False)


def _tree(path: Path) -> Iterator[Path]:
    yield path
    if _is_folder(path):
        yield from path.rglob("*")


def content_of(folder: Path) -> Iterator[tuple[str, Path]]:
    kinds = (Path.is_symlink, Path.is_file, Path.is_dir)
    return ((str(path.relative_to(folder)), path) for path in folder.rglob("*") if any(kind(path) for kind in kinds))


def _merge(source: Path, target: Path) -> None:
    """Moves `source` over `target`, and never through a link, which may lead into the project."""
    if _is_folder(source) and _is_folder(target):
        for path in source.iterdir():
            _merge(path, target / path.name)
        source.rmdir()
        return
    _make_folder(target.parent)
    if _is_folder(target):
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    source.rename(target)


def _make_folder(path: Path) -> None:
    if not _is_folder(path):
        _make_folder(path.parent)
        path.unlink(missing_ok=True)
        path.mkdir()


def _remove_empty(top: Path) -> None:
    for folder, _, _ in top.walk(top_down=False):
        with suppress(OSError):
            folder.rmdir()


def _read(note: Path) -> dict[str, Any]:
    """A power cut can leave a note empty."""
    with suppress(FileNotFoundError):
        return dict(json.loads(note.read_text() or "{}"))
    return {}


def _note(note: Path, content: dict[str, Any]) -> None:
    draft = note.with_suffix(".new")
    draft.write_text(json.dumps(content))
    draft.replace(note)
