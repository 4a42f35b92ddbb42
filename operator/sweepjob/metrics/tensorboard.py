"""The `tensorboard` source: follows the event files under a folder."""

import os
import re
import socket
import time
from pathlib import Path

from sweepjob.metrics.events import EventFile, Scalar
from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.values import group_by_step

_MIN_PAUSE = 0.2
_PAUSE_PER_SECOND_SPENT = 300
_MAX_PAUSE = 10
_SPLIT_FOLDERS = frozenset({"train", "training", "val", "valid", "validation", "dev", "eval", "test"})
# events.out.tfevents.TIME.HOST, to which most writers add .PID.COUNTER, and TensorFlow then .v2
_WRITER = re.compile(r"tfevents\.\d+\.(?P<host>.*?)(?:\.(?P<pid>\d+)\.\d+(?:\.v2)?)?$")


class EventFolder:
    def __init__(self, folder: Path, settings: CollectorSettings, notes: Notes, since: float | None = None) -> None:
        """Files that were last written before `since`, or else before now, belong to an earlier attempt."""
        self.session: int | None = None
        """The trainer's session, where trials share a host."""
        self._folder = folder
        self._settings = settings
        self._notes = notes
        self._files: dict[Path, EventFile] = {}
        self._ignored = {path for path in self._list() if since is None or _modified(path) < since}
        self._unread: list[Path] = []
        self._next_look = 0.0
        self._primary_folder: Path | None = None

    def read(self) -> list[Report] | None:
        """The next reports, or None if there are no more for now."""
        if not self._unread and time.monotonic() >= self._next_look:
            self.look_again()
        while self._unread:
            path = self._unread[0]
            try:
                scalars = self._files[path].read()
            except FileNotFoundError:
                scalars = None
            except (OSError, ValueError) as error:
                self._notes.add("event file", f"The event file {quote(path.name)} could not be read: {error}.")
                scalars = None
            if scalars is not None:
                return self._to_reports(path.parent, scalars)
            del self._unread[0]
        return None

    def look_again(self) -> None:
        start = time.monotonic()
        for path in self._list():
            if path not in self._files and path not in self._ignored:
                if self._is_ours(path):
                    self._files[path] = EventFile(path)
                else:
                    self._ignored.add(path)
        self._unread = list(self._files)
        # A large folder, or a slow disk, is listed less often.
        now = time.monotonic()
        self._next_look = now + min(max(_MIN_PAUSE, (now - start) * _PAUSE_PER_SECOND_SPENT), _MAX_PAUSE)

    def finish(self) -> None:
        if not self._files:
            self._notes.add(
                "no events",
                "The script wrote no event files where they were looked for. Set spec.metrics.path to the folder "
                "that it writes to, or have it write to $SWEEP_OUTPUT_DIR.",
            )

    def _list(self) -> list[Path]:
        """In order of age, with which their names start."""
        paths = (
            Path(folder, name)
            for folder, _, names in os.walk(self._folder, onerror=self._note_refusal)
            for name in names
            if "tfevents" in name
        )
        return sorted(paths, key=lambda path: (path.name, path))

    def _note_refusal(self, error: OSError) -> None:
        if isinstance(error, PermissionError) and "lost+found" not in str(error.filename):
            self._notes.add(
                "event folder",
                f"The folder {quote(Path(error.filename).name)} could not be searched for event files. "
                "Set securityContext.runAsUser in the template, so that the sidecar runs as the same user.",
            )

    def _is_ours(self, path: Path) -> bool:
        if not self._settings.shares_path:
            return True
        writer = _WRITER.search(path.name)
        if self.session is None:
            return writer is not None and f"{writer['host']}.".startswith(f"{socket.gethostname()}.")
        if writer and writer["pid"]:
            try:
                return int(writer["pid"]) == self.session or os.getsid(int(writer["pid"])) == self.session
            except (OSError, OverflowError):
                return False
        self._notes.add(
            "shared events",
            f"{quote(path.name)} was ignored, as it could be any trial's. Have the script write to "
            "$SWEEP_OUTPUT_DIR, and remove spec.metrics.path.",
        )
        return False

    def _to_reports(self, folder: Path, scalars: list[Scalar]) -> list[Report]:
        parts = folder.relative_to(self._folder).parts
        names = {tag: self._name(parts, tag) for tag in {scalar.tag for scalar in scalars}}
        if self._settings.primary_metric in names.values() and not self._holds_primary(folder):
            scalars = [scalar for scalar in scalars if names[scalar.tag] != self._settings.primary_metric]
        return group_by_step(((names[tag], step, value) for tag, step, value in scalars), self._notes)

    def _name(self, folders: tuple[str, ...], tag: str) -> str:
        if not folders:
            return tag
        if f"/{'/'.join(folders)}/{tag}".endswith(f"/{self._settings.primary_metric}") and (
            self._settings.primary_metric.endswith(f"/{tag}")
        ):
            return self._settings.primary_metric
        # add_scalars("Loss", {"val": ...}) writes the tag Loss to Loss_val/, and in tensorboardX to Loss/val/.
        if folders[-1].startswith(prefix := tag.replace("/", "_") + "_"):
            return f"{tag}/{folders[-1].removeprefix(prefix)}"
        if f"/{'/'.join(folders[:-1])}".endswith(f"/{tag}"):
            return f"{tag}/{folders[-1]}"
        return f"{folders[-1]}/{tag}" if folders[-1].lower() in _SPLIT_FOLDERS else tag

    def _holds_primary(self, folder: Path) -> bool:
        self._primary_folder = self._primary_folder or folder
        if folder != self._primary_folder:
            name = self._settings.primary_metric
            self._notes.add(
                "two folders",
                f"{quote(name)} is written in both {quote(self._primary_folder.name)} and {quote(folder.name)}, and "
                f"only the first counts. For the other, set spec.objective.primaryMetric: "
                f"{quote(f'{folder.name}/{name}')}.",
            )
        return folder == self._primary_folder


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
