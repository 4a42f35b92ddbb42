"""The agent's part, for worker pods that no kubelet runs."""

import itertools
import time

from sweepjob.metrics.batch import Batch
from sweepjob.metrics.report import Report
from sweepjob.worker.protocol import WORK_PATH, Account, Ending, Reply, Update
from tests.support.operator import StandIn
from tests.support.waiting import eventually


class Accounts:
    """What a worker would say of the attempts that it is given."""

    def __init__(self):
        self.held, self._serials = {}, itertools.count()

    def set(self, key, values=(), code=None, *, was_halted=False):
        reports = [Report({"accuracy": value}) for value in values]
        ending = None if code is None else Ending(time.time(), code, was_halted=was_halted)
        self.held[key] = Account(Batch(0, reports, final=code is not None), time.time(), ending=ending)

    def update(self):
        running = {key: account.ending is None for key, account in self.held.items()}
        return Update(next(self._serials), time.time(), running, dict(self.held))

    def obey(self, reply):
        self.held = {key: account for key, account in self.held.items() if key in reply.receipts}
        for key in reply.orders:
            self.set(key)
        for key in reply.halts:
            self.set(key, [report.values["accuracy"] for report in self.held[key].batch.reports], 143, was_halted=True)


class StandInWorker(Accounts):
    def __init__(self, sweep, operator, number=0):
        super().__init__()
        selector = f"sweepjob.dev/sweep-uid={sweep.uid},sweepjob.dev/worker={number}"
        name = eventually(lambda: sweep.kube.list("Pod", selector))[0]["metadata"]["name"]
        self.pod = StandIn(sweep, operator, name=name).start()

    def post(self, update=None):
        return self.pod.operator.post(self.pod.token, (update or self.update()).encode(), WORK_PATH)

    def talk_until(self, condition):
        def talk():
            if (response := self.post()).ok:
                self.obey(Reply.decode(response.json()))
            return response.ok and condition()

        return eventually(talk, timeout=60, interval=0.1)
