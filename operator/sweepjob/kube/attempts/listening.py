"""Looks at a running trainer's log, when the engine needs to know whether it has gone silent."""

import asyncio
import time

from sweepjob.engine import attempts, silence
from sweepjob.engine.crashes import LOG_SEARCH_BYTES
from sweepjob.engine.trial import Trial
from sweepjob.kube.attempts.execution import Execution
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.context import Context
from sweepjob.kube.reports import logs

# Another trial's first report can make a look due, and that wakes no other worker.
_ASK_AGAIN_SECONDS = 30


async def listen(context: Context, trial: Trial, execution: Execution, worker: Worker) -> None:
    sweep, now, pods = context.sweep, time.time(), execution.pods
    if not (worker.has_come(silence.next_look(sweep, trial) or now + _ASK_AGAIN_SECONDS) and pods):
        return
    # Some frameworks print from the last rank alone.
    sources = [(context.api, context.namespace, pod.name, pod.trainer_name) for pod in pods]
    printed_at = max(await asyncio.gather(*(logs.printed_at(*source) for source in sources)))
    tail = await logs.read_tail(*sources[0], LOG_SEARCH_BYTES) if sweep.needs_printed_metrics else None
    if execution.is_wanted:
        attempts.looked(sweep, trial, now, printed_at, tail or "")
        context.replan()
        worker.wake()
