"""The sidecar's life: relay reports while the trainer runs, then hand over the rest and exit."""

import os
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path

from sweepjob.metrics.batch import Batch, shortest_parameters
from sweepjob.metrics.collector import Collector
from sweepjob.metrics.printout import Capture
from sweepjob.metrics.settings import METRICS_FILE
from sweepjob.metrics.source import Source
from sweepjob.sidecar.channels import open_channel
from sweepjob.sidecar.config import ENDED_FILE, RANK_VARIABLE, Config, trainer_variables
from sweepjob.sidecar.leftovers import leftover_lines
from sweepjob.sidecar.relay import Relay, say
from sweepjob.sidecar.spool import Spool
from sweepjob.sidecar.trainer import TrainerProcess

_POLL_SECONDS = 0.025
# The pod keeps its GPU until the sidecar exits, and the log is a safe place for what is left.
_LAST_TRY_SECONDS = 0.3


class Life:
    """Says how long to keep relaying."""

    def __init__(self, config: Config, source: Source) -> None:
        self._trainer = TrainerProcess(config.shared_folder, config.trainer_mount)
        self._ended_file = Path(config.shared_folder, ENDED_FILE)
        self._source = source
        self._terminated = False
        self.killed = False
        """The pod was told to end while the trainer ran."""

    def goes_on(self) -> bool:
        # SIGTERM stays blocked in every thread and is only looked at here, so it interrupts nothing.
        self._terminated = self._terminated or signal.sigtimedwait({signal.SIGTERM}, 0) is not None
        if self._ended_file.exists():
            return False
        running = self._trainer.is_running()
        if self._terminated and self._trainer.seen and not self.killed:
            self.killed = True
            # If the trainer ignores the signal, both containers die together at the end of the grace period.
            threading.Thread(target=self._source.end, kwargs={"killed": True}, daemon=True).start()
        return running or not (self._trainer.seen or self._terminated)


def run(config: Config, listener: int, start_time: float) -> None:
    rank = os.environ.get(RANK_VARIABLE) or "0"
    output, pipe = Path(config.output_folder), config.capture_pipe
    _offer_metrics_file(Path(config.shared_folder, METRICS_FILE))
    collector = Collector(
        config.collector,
        scratch=Path(config.shared_folder),
        output=output if rank == "0" else output / f"node-{rank}",
        environment=trainer_variables(),
        listener=socket.socket(fileno=listener),
        prefix=config.prefix,
        since=start_time,
        printout=Capture(pipe) if pipe else None,
    )
    life = Life(config, collector.source)
    if rank == "0":
        _relay(config, collector, life)
    else:
        say("Only pod 0 of a trial reports. Metrics from this pod are discarded.")
        while life.goes_on():
            collector.arrived.clear()
            if not collector.poll():
                collector.arrived.wait(_POLL_SECONDS)
    collector.close(killed=life.killed)


def _offer_metrics_file(path: Path) -> None:
    """Makes the file readable whatever the trainer's umask, and writable whatever its user, unless it was quicker."""
    umask = os.umask(0)
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
    os.umask(umask)


def _relay(config: Config, collector: Collector, life: Life) -> None:
    primary_metric, source = config.collector.primary_metric, collector.source
    spool = Spool(Path(config.spool_folder, "reports"), primary_metric)
    relay = Relay(spool, open_channel(config))
    envelope = Batch(0, [])
    while life.goes_on():
        collector.arrived.clear()
        reports = collector.poll()
        news = Batch(0, [], False, collector.notes, source.run_id, source.logged_parameters)
        if reports or news != envelope:
            spool.append(reports)
            relay.update(_trimmed(envelope := news))
        else:
            collector.arrived.wait(_POLL_SECONDS)

    for reports in collector.drain():
        spool.append(reports)
    envelope = _trimmed(Batch(0, [], True, collector.notes, source.run_id, source.logged_parameters))
    relay.update(envelope)
    relay.abandon(_LAST_TRY_SECONDS)
    for line in leftover_lines(spool, envelope, primary_metric):
        say(line)
    spool.close()


def _trimmed(envelope: Batch) -> Batch:
    return envelope._replace(parameters=shortest_parameters(envelope.parameters))
