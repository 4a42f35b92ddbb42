"""Follows the event files under a folder."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sweepjob.metrics.notes import quote
from sweepjob.metrics.report import Report
from sweepjob.metrics.source import Source, Surroundings
from sweepjob.metrics.sources.tensorboard.events import EventFile, Scalar
from sweepjob.metrics.sources.tensorboard.owners import PodOwner, ProcessOwner, writer_of
from sweepjob.metrics.sources.tensorboard.ranks import is_later_rank, ran_beside, rank_order
from sweepjob.metrics.values import group_by_step, with_epoch
from sweepjob.metrics.watching import Pace, modified

_IN_NAME = "tfevents"
_SPLIT_FOLDERS = frozenset({"train", "training", "val", "valid", "validation", "dev", "eval", "test"})
_NONE_TRACED = (
    "Trials share spec.metrics.path, and no event file there could be traced to this one. Have the "
    "script write to $SWEEP_OUTPUT_DIR, and remove spec.metrics.path."
)
_NONE_FOUND = (
    "The script wrote no event files where they were looked for. Set spec.metrics.path to the folder "
    "that it writes to, or have it write to $SWEEP_OUTPUT_DIR."
)


class EventFolder(Source):
    advice = (
        'Write the scalar "{name}", close the writer before the script ends, and set spec.metrics.path to '
        "the folder that it writes to."
    )
    log_sign = ("TensorBoard", r"tensorboard|tfevents|SummaryWriter")
    reads_folder = True

    @staticmethod
    def traces(output: Path) -> str | None:
        """Looks only a little way, as the pod is waiting to end."""
        names = (name for _, _, names in islice(os.walk(output), 100) for name in names)
        return "event files" if any(_IN_NAME in name for name in names) else None

    def __init__(self, surroundings: Surroundings) -> None:
        """Files that were last written before `since`, or else before now, belong to an earlier attempt."""
        super().__init__(surroundings)
        settings, since = surroundings.settings, surroundings.since
        self._owner: PodOwner | ProcessOwner | None = PodOwner() if settings.shares_path else None
        self._has_seen_others = False
        self._last_writer: tuple[str, int | None] | None = None
        self._last_step = 0
        self._folder = surroundings.workdir / settings.folder(str(surroundings.output))
        self._primary_metric = settings.primary_metric
        self._notes = surroundings.notes
        self._files: dict[Path, EventFile] = {}
        self._ignored = {path for path in self._list() if since is None or modified(path) < since}
        self._unread: list[Path] = []
        self._is_later_rank: dict[Path, bool] = {}
        """For each file that has given scalars, whether it seems to be a later rank's."""
        self._scoring: set[Path] = set()
        self._is_ending = False
        self._pace = Pace()
        self._primary_folder: Path | None = None

    def started(self, pid: int) -> None:
        if self._owner:
            self._owner = ProcessOwner(pid)

    def read(self) -> list[Report] | None:
        if isinstance(self._owner, ProcessOwner):
            self._owner.watch()
        if not self._unread and self._pace.is_due:
            self._look()
        while self._unread:
            path = self._unread[0]
            try:
                scalars = self._read_file(path)
            except FileNotFoundError:
                scalars = None
            except (OSError, ValueError) as error:
                self._notes.add("event file", f"The event file {quote(path.name)} could not be read: {error}.")
                scalars = None
            if scalars is not None:
                return self._to_reports(path, scalars)
            del self._unread[0]
        return None

    def drain(self) -> Iterator[list[Report]]:
        self._is_ending = True
        self._look()
        yield from super().drain()
        if not self._files:
            self._notes.add("no events", _NONE_TRACED if self._has_seen_others else _NONE_FOUND)

    def _read_file(self, path: Path) -> list[Scalar] | None:
        """A later rank's file waits for the end. It counts if rank 0 gave no score, or had ended before it began."""
        if path not in self._is_later_rank:
            if not (scalars := self._files[path].read()):
                return scalars
            self._is_later_rank[path] = is_later_rank(path, self._files, self._folder)
            if not self._is_later_rank[path]:
                return scalars
            self._files[path] = EventFile(path)
        if self._is_later_rank[path] and (not self._is_ending or self._has_score_beside(path)):
            return None
        return self._files[path].read()

    def _has_score_beside(self, path: Path) -> bool:
        return path not in self._scoring and any(ran_beside(path, other) for other in self._scoring)

    def _look(self) -> None:
        start = time.monotonic()
        for path in self._list():
            if path not in self._files and path not in self._ignored:
                if self._owner is None or self._owner.owns(path):
                    self._files[path] = EventFile(path)
                else:
                    self._ignored.add(path)
                    self._has_seen_others = True
        # Whether a later rank's file counts depends on what the others hold.
        self._unread = sorted(self._files, key=self._turn) if self._is_ending else list(self._files)
        self._pace.rest_after(start)

    def _turn(self, path: Path) -> tuple[int, ...]:
        return (1, *rank_order(path, self._folder)) if is_later_rank(path, self._files, self._folder) else (0,)

    def _list(self) -> list[Path]:
        """In order of age, with which their names start."""
        paths = (
            Path(folder, name)
            for folder, _, names in os.walk(self._folder, onerror=self._note_refusal)
            for name in names
            if _IN_NAME in name
        )
        return sorted(paths, key=lambda path: (path.name, path))

    def _note_refusal(self, error: OSError) -> None:
        if isinstance(error, PermissionError) and "lost+found" not in str(error.filename):
            self._notes.add(
                "event folder",
                f"The folder {quote(Path(error.filename).name)} could not be searched for event files. "
                "Set securityContext.runAsUser in the template, so that the sidecar runs as the same user.",
            )

    def _to_reports(self, path: Path, scalars: list[Scalar]) -> list[Report]:
        folder = path.parent
        parts = folder.relative_to(self._folder).parts
        names = {tag: self._name(parts, tag) for tag in {scalar.tag for scalar in scalars}}
        writer, primary_metric = writer_of(path), self._primary_metric
        points = (
            (names[tag], step, value)
            for tag, step, value in scalars
            if names[tag] != primary_metric or (self._holds_primary(folder) and self._is_news(writer, step))
        )
        reports = group_by_step(points, self._notes)
        if any(primary_metric in report.values for report in reports):
            self._scoring.add(path)
        for report in reports:
            with_epoch(report.values)
        return reports

    def _is_news(self, writer: tuple[str, int | None], step: int) -> bool:
        """A process that takes over from another may repeat its last steps."""
        if self._last_writer not in (None, writer) and step <= self._last_step:
            return False
        self._last_writer, self._last_step = writer, step
        return True

    def _name(self, folders: tuple[str, ...], tag: str) -> str:
        if not folders:
            return tag
        wanted = self._primary_metric
        if wanted.endswith(f"/{tag}") and f"/{'/'.join(folders)}/{tag}".endswith(f"/{wanted}"):
            return wanted
        # add_scalars("Loss", {"val": ...}) writes the tag Loss to Loss_val/, and in tensorboardX to Loss/val/.
        if folders[-1].startswith(prefix := tag.replace("/", "_") + "_"):
            return f"{tag}/{folders[-1].removeprefix(prefix)}"
        if f"/{'/'.join(folders[:-1])}".endswith(f"/{tag}"):
            return f"{tag}/{folders[-1]}"
        return f"{folders[-1]}/{tag}" if folders[-1].lower() in _SPLIT_FOLDERS else tag

    def _holds_primary(self, folder: Path) -> bool:
        self._primary_folder = self._primary_folder or folder
        if folder != self._primary_folder:
            name = self._primary_metric
            self._notes.add(
                "two folders",
                f"{quote(name)} is written in both {quote(self._primary_folder.name)} and {quote(folder.name)}, and "
                f"only the first counts. For the other, set spec.objective.primaryMetric: "
                f"{quote(f'{folder.name}/{name}')}.",
            )
        return folder == self._primary_folder
