"""One attempt's stay in a worker: tells the engine what the worker says of it."""

import time

from sweepjob.api import names
from sweepjob.api.reasons import TrialReason
from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Channel
from sweepjob.kube.attempts import diagnosis
from sweepjob.metrics.batch import Receipt
from sweepjob.worker.protocol import Account, Ending


class Stay:
    def __init__(self, attempt: Attempt, channel: Channel) -> None:
        self.attempt, self.channel = attempt, channel
        self.key = names.job_name(attempt.trial, attempt.number)
        self.has_started = attempt.running_since is not None or channel.reports_taken > 0
        self.was_ordered = False
        """A worker may be running it."""
        self.is_halted = self.is_looking = self.has_exited = self.is_over = self.has_caught_up = False
        self._received: int | None = None

    @property
    def needs_account(self) -> bool:
        return self._received is None

    @property
    def receipt(self) -> Receipt:
        wanted = self.channel.wants_reports or self._received is None
        return Receipt(self.channel.reports_taken if wanted else self._received or 0, self.channel.reports_stored)

    def take(self, account: Account, clock_lead: float) -> None:
        """`clock_lead` is by how much our clock is ahead of the worker's."""
        if self.is_over:
            return
        channel, batch, ending = self.channel, account.batch, account.ending
        if not self.has_started:
            self.has_started = True
            channel.tell(events.Started(min(time.time(), account.started_at + clock_lead)))
        log_tail = account.log_tail if batch.final else None
        if batch.reports and channel.wants_reports:
            channel.tell(events.Reported(batch.reports, batch.first))
        channel.tell(events.Noted(batch.notes, batch.parameters, batch.mlflow_run_id, log_tail))
        self._received = batch.end
        is_whole = batch.end == channel.reports_taken or not channel.wants_reports
        self.has_caught_up |= is_whole
        if self.is_looking and account.log_tail is not None and ending is None:
            self.is_looking = False
            channel.tell(events.Looked(account.printed_at and account.printed_at + clock_lead, account.log_tail))
        if ending:
            self._end(ending, min(time.time(), ending.at + clock_lead), is_last=batch.final and is_whole)

    def begin(self, among: int) -> None:
        if self.was_ordered and not (self.has_started or self.is_over):
            self.has_started = True
            self.channel.tell(events.Started())
            self.channel.tell(events.Shared(among))

    def conclude(self, outcome: events.Outcome) -> None:
        if not (self.is_over or self.is_halted):
            self.channel.tell(outcome)
        self.has_exited = self.is_over = True

    def _end(self, ending: Ending, at: float, *, is_last: bool) -> None:
        outcome = _outcome(ending)
        if not self.has_exited:
            self.has_exited = True
            self.channel.tell(events.Exited(at, seems_complete=is_last and isinstance(outcome, events.Completed)))
        if is_last and not ending.is_saving:
            self.conclude(outcome)


def _outcome(ending: Ending) -> events.Outcome:
    if ending.was_halted:
        return events.Interrupted("WorkerEnded", "Its worker was told to end.")
    if ending.was_oom_killed:
        return events.Failed(ending.code, TrialReason.OUT_OF_MEMORY, diagnosis.out_of_memory(ending.code).message)
    return events.outcome_of(ending.code, ending.cause, ending.rerun_cause)
