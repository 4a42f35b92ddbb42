"""What a metric source is: a subclass of `Source`, of which each attempt gets one."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.printout import Printout
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
lazy from sweepjob.metrics.request import Request

_REPORTS_PER_POLL = 500


class Surroundings(NamedTuple):
    """What `Collector` was given, and two ways to speak to it."""

    settings: CollectorSettings
    scratch: Path
    output: Path
    workdir: Path
    environment: Mapping[str, str]
    prefix: str
    since: float | None
    printout: Printout | None
    notes: Notes
    arrived: threading.Event


class TrainerSetup(NamedTuple):
    """What is known of a trainer before it starts. Paths are as it names them."""

    variables: Mapping[str, str]
    """Those that it would have anyway. In a template, one whose value is not known is `$(NAME)`."""
    output: str
    workdir: str | None = None
    has_env_from: bool = False
    is_here: bool = False
    """It will see the files that this process sees."""


class PodAccess(NamedTuple):
    """What the sidecar needs of the trainer's container."""

    variables: Sequence[str] = ()
    file_variables: Sequence[str] = ()
    """Those of the variables that name a file, whose volume it needs too."""
    uses_output: bool = False
    folder: str | None = None
    """One more folder to read, which becomes `settings.path`."""


class Source:
    """Give `advice` and `read`. The rest is for the sources that need it."""

    advice: ClassVar[str]
    """How a script reports the metric `{name}`, for one that never did."""
    log_sign: ClassVar[tuple[str, str] | None] = None
    """The library that reports here, and a regular expression that gives it away in a log."""
    reads_printout: ClassVar[bool] = False
    reads_folder: ClassVar[bool] = False
    """It reads `settings.folder()`, which a sidecar then mounts."""
    logged_parameters: Mapping[str, str] = {}
    """What the script has so far said its parameters are. Replace it, as another thread reads it."""

    @staticmethod
    def variables(scratch: str, url: str, trainer: TrainerSetup) -> dict[str, str]:
        """Those that lead a trainer here, given where it finds the scratch folder and `answer`."""
        return {}

    @staticmethod
    def pod_access(settings: CollectorSettings, trainer: TrainerSetup) -> PodAccess:
        """Raises ManifestError."""
        return PodAccess()

    @staticmethod
    def servers(settings: CollectorSettings, environment: Mapping[str, str]) -> list[str]:
        """The URLs that it calls. A sidecar loads TLS only if one needs it."""
        return []

    @staticmethod
    def traces(output: Path) -> str | None:
        """What a script that reports here has left in its output folder, in a few words."""
        return None

    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings

    @property
    def run_id(self) -> str | None:
        """The trial's run on a server that its metrics are forwarded to."""
        return None

    def started(self, pid: int) -> None:
        """Names the trainer's process, the leader of its own session, where trials share a machine."""

    def answer(self, request: Request) -> bool:
        """Whether the request was for this source, which has then replied. Called on any thread."""
        return False

    def read(self) -> list[Report] | None:
        """The reports in the next piece of what there is to read, or None if there is no more for now."""
        return None

    def poll(self) -> list[Report]:
        reports: list[Report] = []
        while len(reports) < _REPORTS_PER_POLL and (more := self.read()) is not None:
            reports += more
        return reports

    def drain(self) -> Iterator[list[Report]]:
        """The remaining reports, once the trainer is gone."""
        return iter(self.poll, [])

    def end(self, *, killed: bool) -> None:
        """Tells other systems that the attempt is over. It may be called twice, and on any thread."""
