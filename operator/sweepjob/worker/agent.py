"""A worker's life: run what the operator orders, tell it what becomes of that, and leave on SIGTERM."""

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from sweepjob.process.cores import thread_defaults
from sweepjob.process.folders import Rewritten
from sweepjob.process.memory import Gauge
from sweepjob.process.preloading import Preloader
from sweepjob.process.trial import Site
from sweepjob.sidecar.channels import DeliveryError, HttpChannel
from sweepjob.sidecar.config import CREDENTIALS_FOLDER
from sweepjob.sidecar.relay import backoff, say
from sweepjob.worker.config import WORK_FOLDER, Config
from sweepjob.worker.protocol import BELL_PATH, MAX_UPDATE_BYTES, WORK_PATH, Account, Reply, Update
from sweepjob.worker.run import Run

_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 5
_CALL_SECONDS, _CALLS_AHEAD = 0.03, 10
_LAST_TRY_SECONDS = 2
_VITAL_THREADS = ("talk", "bell")


class Agent:
    """The main thread tends the trials, and others talk to the operator, so that no trial waits for it."""

    def __init__(self, config: Config) -> None:
        self._config, self._folder = config, Path(WORK_FOLDER)
        self._lock, self._woken, self._has_news = threading.Lock(), threading.Event(), threading.Event()
        self._runs: dict[str, Run] = {}
        self._told: dict[str, object] = {}
        """Each attempt's standing as the operator knows it."""
        self._unwanted: set[str] = set()
        self._is_leaving = False
        self._preloader = Preloader(Path.cwd(), self._folder, has_own_folders=True)
        self._gauge = Gauge(self._count_running, gpus=None) if config.measures_memory else None
        own = _environment_as_given()
        defaults = thread_defaults(config.cores or os.process_cpu_count() or 1, config.most_trials)
        self._site = Site(Path.cwd(), Rewritten(), defaults | own, own, {}, self._preloader, None, self._woken.set)
        # The trainer's image may keep its authorities elsewhere, or have none.
        os.environ.setdefault("SSL_CERT_FILE", str(Path(sys.prefix, "authorities.pem")))

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_leaving", True))
        threading.excepthook = _crash
        talking = threading.Thread(target=self._talk, name="talk", daemon=True)
        talking.start()
        threading.Thread(target=self._await_bell, name="bell", daemon=True).start()
        while not self._is_leaving or self._count_running() or self._is_saving():
            self._woken.clear()
            with self._lock:
                has_backlog = self._tend()
            self._woken.wait(0.001 if has_backlog else _POLL_SECONDS)
        self._has_news.set()
        talking.join(_LAST_TRY_SECONDS if self._runs else 0)
        self._preloader.close()

    def _count_running(self) -> int:
        return sum(run.ending is None for run in list(self._runs.values()))

    def _is_saving(self) -> bool:
        return any(run.is_saving for run in list(self._runs.values()))

    def _tend(self) -> bool:
        has_backlog = False
        for key, run in list(self._runs.items()):
            if self._is_leaving or key in self._unwanted:
                run.halt()
            has_backlog |= run.poll()
            if run.ending and (self._is_leaving or not self._is_news(key)):
                run.save()
            if run.ending and key in self._unwanted and not run.is_saving:
                self._unwanted.remove(key)
                self._told.pop(key, None)
                self._runs.pop(key).discard()
                self._has_news.set()
            elif self._is_news(key):
                self._has_news.set()
        return has_backlog

    def _is_news(self, key: str) -> bool:
        run = self._runs[key]
        return key not in self._unwanted and (run.has_unsent or self._told.get(key) != run.standing)

    def _talk(self) -> None:
        channel, due, failures = self._connect(), 0.0, 0
        for serial in count():
            self._has_news.clear()
            with self._lock:
                update, standings = self._update(serial), {key: run.standing for key, run in self._runs.items()}
            try:
                reply = Reply.decode(channel.post(WORK_PATH, update.encode()))
            except DeliveryError as error:
                if failures == 8:
                    say(f"Cannot reach {channel.peer}: {error}. Trials go on, and their results are kept.")
                time.sleep(error.retry_after or backoff(failures // 2))
                failures += 1
                continue
            with self._lock:
                self._told |= {key: standings[key] for key in update.accounts}
                self._obey(reply)
                is_busy = any(update.held.values()) or self._is_saving() or any(map(self._is_news, self._runs))
                if update.is_leaving and not is_busy:
                    return
            failures, due = 0, max(due, time.monotonic() - _CALLS_AHEAD * _CALL_SECONDS) + _CALL_SECONDS
            time.sleep(max(0.0, due - time.monotonic()))
            self._has_news.wait(_HEARTBEAT_SECONDS)

    def _update(self, serial: int) -> Update:
        held = {key: run.ending is None for key, run in self._runs.items()}
        fits, accounts = self._gauge.fits if self._gauge else None, dict(self._accounts(serial))
        return Update(serial, time.time(), held, accounts, fits, self._preloader.describe(), self._is_leaving)

    def _accounts(self, turn: int) -> Iterator[tuple[str, Account]]:
        """As many as fit. They take turns at going first, so that a talkative trial holds up no other."""
        keys, room = list(filter(self._is_news, self._runs)), MAX_UPDATE_BYTES * 0.9
        for position in range(len(keys)):
            key = keys[(position + turn) % len(keys)]
            account = self._runs[key].account()
            room -= len(json.dumps(account.encode()))
            if room < 0:
                return
            yield key, account

    def _obey(self, reply: Reply) -> None:
        for key, run in self._runs.items():
            if key not in reply.receipts:
                self._unwanted.add(key)
                continue
            run.accept(reply.receipts[key])
            run.is_looked_at = key in reply.looks
            if key in reply.halts:
                run.halt()
        for key in reply.resends:
            self._told.pop(key, None)
        for key, order in reply.orders.items():
            if key not in self._runs and not self._is_leaving:
                self._runs[key] = Run(self._site, key, order, self._folder / key, self._config.operator_url)
        self._woken.set()

    def _await_bell(self) -> None:
        channel, rung = self._connect(), None
        while True:
            with suppress(DeliveryError):
                if rung != (rung := channel.post(BELL_PATH, json.dumps(rung))):
                    self._has_news.set()
                continue
            time.sleep(0.5)

    def _connect(self) -> HttpChannel:
        return HttpChannel(self._config.operator_url, Path(CREDENTIALS_FOLDER))


def _crash(failure: threading.ExceptHookArgs) -> None:
    """A worker that has lost a thread would hold its GPU and do nothing."""
    traceback.print_exception(failure.exc_value)
    if failure.thread and failure.thread.name in _VITAL_THREADS:
        os._exit(1)


def _environment_as_given() -> dict[str, str]:
    """Python adds to its own, as when it picks a locale."""
    pairs = (os.fsdecode(pair).partition("=") for pair in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in pairs if name}
