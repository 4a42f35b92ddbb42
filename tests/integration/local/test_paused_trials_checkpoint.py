from sweepjob.api.trial import Verdict
from tests.support.local_sweeps import manifest, phases, run

SCRIPT = """
if [ $X = 9 ]; then report 9; report 9; exit; fi
if [ -e checkpoint ]; then report 3; exit; fi
trap 'sleep 0.3; report 2; touch checkpoint; exit 0' TERM
report 1
while :; do sleep 0.05; done
"""


class PausesOnce:
    """Keeps this test apart from the adaptive policy's rule, which may change."""

    pauses = True
    grid = None

    def observe(self, trial):
        pass

    def curve_of(self, trial):
        return trial.curve

    def verdict(self, trial):
        return Verdict(policy="adaptive", interval=1) if trial.attempt.number == 1 else None

    def to_resume(self, *_):
        return [1]


def test_a_paused_trial_resumes_only_once_its_checkpoint_is_written(monkeypatch):
    monkeypatch.setattr("sweepjob.engine.sweep.make_judge", lambda *_, **__: PausesOnce())

    result = run(manifest(SCRIPT, [9, 1], trial={"resumes": True}, earlyTermination={"type": "adaptive"}))

    assert phases(result) == ["Succeeded"] * 2
    assert (result.trials[1].status.attempt, result.trials[1].status.curve.values) == (2, [1, 2, 3])
