"""Gives a local sweep's trials their folders, and bounds the disk that their files take."""

import filecmp
import json
import logging
import os
import shutil
import threading
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from sweepjob.api.names import trial_index, trial_name
from sweepjob.api.outputs import Outputs
from sweepjob.api.ranking import Standing, surplus
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.executor import Attempt
from sweepjob.errors import SweepError
from sweepjob.local.files import TrialFiles
from sweepjob.local.store import Store
from sweepjob.process.folders import Mirror, Rewritten

_log = logging.getLogger(__name__)

_SMALLEST_SHARED = 4096
_TRIALS_COMPARED = 4
_BYTES_WORTH_ADVICE = 10 * 2**20


class Housekeeper:
    """Serves the process that runs the sweep. What takes long is done in a thread."""

    def __init__(self, spec: SweepSpec, store: Store) -> None:
        self._spec, self._store, self._outputs = spec, store, spec.trial.outputs or Outputs()
        self._chores = ThreadPoolExecutor(1)
        self._moving = threading.Lock()
        self._is_hurried = self._has_advised = False
        self._rubbish = store.path / "trials" / "removed"
        self._lessons = store.path / "trials" / "rewritten.json"
        self.rewritten = Rewritten()
        with suppress(OSError, ValueError):
            self.rewritten.update(json.loads(self._lessons.read_text()))
        self._stored_lessons = len(self.rewritten)
        self._holders: set[int] = set()
        self._uncompared: set[int] = set()
        self._compared: deque[TrialFiles] = deque(maxlen=_TRIALS_COMPARED)
        for files in TrialFiles.left_open(store):
            with _warned(files):
                files.gather()
        for folder in self._rubbish.glob("*"):
            self._chores.submit(shutil.rmtree, folder, ignore_errors=True)
        if self._outputs.keep is not None:
            indices = (int(folder.parent.name) for folder in store.path.glob("trials/[0-9]*/outputs"))
            self._holders = {index for index in indices if not TrialFiles(store, index).is_empty}

    def admit(self, attempt: Attempt, *, has_own_folder: bool) -> Mirror | None:
        """Raises OSError."""
        self._holders.discard(attempt.index)
        self._uncompared.discard(attempt.index)
        if attempt.discarded_attempts:
            self._store.set_outputs_aside(attempt.index, attempt.discarded_attempts)
        if (source := attempt.resume_from) and source.outputs and not Path(source.outputs).is_dir():
            raise OSError(f"the files of {source.trial}, which it is to resume, have been removed")
        if not has_own_folder:
            return None
        files, private = TrialFiles(self._store, attempt.index), self._outputs.kept_paths
        resumes = self._spec.trial.resumes and attempt.number > attempt.discarded_attempts + 1
        with self._moving:
            return files.open(attempt.number, self.rewritten, private, resumes=resumes)

    def dismiss(self, attempt: Attempt) -> None:
        """Once nothing of the attempt runs."""
        files = TrialFiles(self._store, attempt.index)
        with _warned(files), self._moving:
            files.gather()
            if not files.is_empty:
                self._holders.add(attempt.index)
                self._uncompared.add(attempt.index)
            if len(self.rewritten) > self._stored_lessons:
                self._stored_lessons = len(self.rewritten)
                self._lessons.write_text(json.dumps(sorted(self.rewritten)))

    def tend(self, standing: Callable[[int], Standing | None]) -> None:
        """After each save. `standing` is a trial's as stored, so that no kill can undo the reason for a removal."""
        if (keep := self._outputs.keep) is not None:
            self._remove(surplus(self._spec.objective, keep, filter(None, map(standing, self._holders))))
        for each in list(filter(None, map(standing, self._uncompared))):
            if each.phase.finished:
                self._uncompared.remove(each.number)
                self._chores.submit(self._share, TrialFiles(self._store, each.number))

    def close(self, *, is_hurried: bool) -> None:
        self._is_hurried = is_hurried
        self._chores.shutdown(cancel_futures=is_hurried)

    def _remove(self, indices: Sequence[int]) -> None:
        self._holders.difference_update(indices)
        for index in set(indices).difference(self._awaited() if indices else ()):
            self._uncompared.discard(index)
            files, rubbish = TrialFiles(self._store, index), self._rubbish / uuid.uuid4().hex
            with _warned(files), self._moving:
                files.discard(rubbish)
            self._chores.submit(shutil.rmtree, rubbish, ignore_errors=True)

    def _awaited(self) -> Iterator[int]:
        """The trials that other sweeps have yet to finish resuming."""
        origin = self._store.sweep().metadata.origin
        for other in Store.all_in(self._store.project):
            with suppress(SweepError):
                if (job := other.sweep()).spec.warm_start and not job.status.phase.finished:
                    for name in job.spec.warm_start.resume_trials:
                        if name == trial_name(self._store.name, origin, index := trial_index(name)):
                            yield index

    def _share(self, files: TrialFiles) -> None:
        """Makes hard links of the files that an earlier trial has too, such as a dataset that each has downloaded."""
        earlier = [other for other in self._compared if other.outputs != files.outputs]
        self._compared.appendleft(files)
        saved = Counter[str]()
        with suppress(OSError):  # The trial may be on its way out, and some file systems have no hard links.
            for path in files.written():
                if self._is_hurried:
                    return
                name, size = path.relative_to(files.outputs), path.stat().st_size
                if size >= _SMALLEST_SHARED and any(self._link(each.outputs / name, path, files) for each in earlier):
                    saved[name.parts[0]] += size
        for top, size in saved.most_common(1):
            if size >= _BYTES_WORTH_ADVICE and not self._has_advised:
                self._has_advised = True
                message = "trials write the same %d MB to %r. If that is a download, copy %s to %s to spare them that"
                _log.warning(message, size // 10**6, top, files.outputs / top, self._store.project)

    def _link(self, original: Path, twin: Path, files: TrialFiles) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            before = _identity(original), _identity(twin)
            if original.lstat().st_mode == twin.lstat().st_mode and filecmp.cmp(original, twin, shallow=False):
                with self._moving:
                    if before == (_identity(original), _identity(twin)):
                        files.spare.unlink(missing_ok=True)
                        files.spare.hardlink_to(original)
                        files.spare.replace(twin)
                        return True
        return False


def _identity(path: Path) -> tuple[int, int]:
    facts = os.lstat(path)
    return facts.st_ino, facts.st_mtime_ns


@contextmanager
def _warned(files: TrialFiles) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _log.warning("the files in %s stay as they are: %s", files.outputs.parent, error)
