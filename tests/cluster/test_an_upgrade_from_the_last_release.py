from dataclasses import replace

import pytest

from sweepjob.api.names import SIDECAR_CONTAINER
from tests.support import released
from tests.support.sweeps import IMAGE, Watched, grid
from tests.support.waiting import eventually

pytestmark = pytest.mark.alone

# The first trial ends before the upgrade, the second runs through it and wins, and the third starts after it.
VALUES = (1, 3, 2)
COUNTS = """
    import itertools
    for count in itertools.count(1):
        value = x * 10_000 + count
        {report}
        time.sleep(0.1)
        if count >= 3 and (x != 3 or is_signalled()):
            break
    print("counted", count)
"""
FLAG = """
    (flag,) = (word for word in sys.argv if word.startswith("--augment"))
    log(accuracy=x + {"--augment=true": 10, "--augment=false": 0}[flag])
    while x == 3 and not is_signalled():
        time.sleep(0.1)
"""


def start(kube, name, script, **spec):
    spec = {"limits": {"maxConcurrentTrials": 1}} | spec
    return Watched(kube, grid(VALUES, script, name=name, trainer={"image": released.IMAGE}, **spec))


def start_with_a_flag(kube, name, trials):
    """A new sweep would have to name the boolean's `style`."""
    space = {"x": {"type": "choice", "values": VALUES}, "augment": {"type": "choice", "values": [True, False]}}
    first = [{"x": x, "augment": augment} for x, augment in zip(VALUES, (True, False, True), strict=True)][:trials]
    sampling = {"algorithm": "grid", "initialParameters": first}
    limits = {"maxConcurrentTrials": 1, "maxTotalTrials": trials}
    return start(kube, name, FLAG, searchSpace=space, sampling=sampling, limits=limits, trial={"arguments": "flags"})


def sidecar_image(sweep, index):
    pod = sweep.kube.get("Pod", sweep.await_pod(index))
    return next(each["image"] for each in pod["spec"]["containers"] if each["name"] == SIDECAR_CONTAINER)


def await_reports(sweep, beyond=0):
    return eventually(lambda: (count := sweep.trial(1).get("intervals", 0)) > beyond and count, timeout=120)


def assert_every_report_counted_once(sweep):
    for x, trial in zip(VALUES, (each["status"] for each in sweep.trials()), strict=True):
        count = int(trial["logTail"].split()[-1])
        assert (trial["phase"], trial["attempt"], trial.get("warnings")) == ("Succeeded", 1, None)
        assert (trial["intervals"], trial["score"]) == (count, x * 10_000 + count)
        assert trial["curve"]["values"] == [x * 10_000 + n for n in range(1, min(count, 200) + 1)]


def test_sweeps_that_the_last_release_started_finish_right(kube, cluster, release, tmp_path):
    source, values = released.check_out(tmp_path), release.values()
    with cluster.lock("build"):
        cluster.load_image(released.IMAGE, source)
    old_values = values | {"image": values["image"] | {"tag": released.TAG}}
    replace(release, chart=source / "charts" / "sweepjob").install(old_values)
    cluster.await_operator()
    eventually(lambda: len(release.pods()) == 1)

    pushes = COUNTS.format(report="log(accuracy=value, step=count)")
    counting = [
        start(kube, "http", pushes, earlyTermination={"type": "bandit", "slackFactor": 10}),
        # A new sweep that resumes would need a place for its checkpoints.
        start(kube, "annotation", pushes, metrics={"channel": "annotation"}, trial={"resumes": True}),
        start(kube, "stdout", COUNTS.format(report='print(f"accuracy={value}")'), metrics={"source": "stdout"}),
    ]
    flag, ended = start_with_a_flag(kube, "flag", trials=3), start_with_a_flag(kube, "ended", trials=1)
    running = [*counting, flag]
    for sweep in running:
        await_reports(sweep)
    best_before = ended.await_end()["bestTrial"]
    assert sidecar_image(flag, 1) == released.IMAGE

    release.install(values)
    cluster.await_operator()
    eventually(lambda: [pod["spec"]["containers"][0]["image"] for pod in release.pods()] == [IMAGE])
    for sweep in counting:
        await_reports(sweep, beyond=await_reports(sweep))
    assert ended.status()["bestTrial"] == best_before
    ended.edit(limits={"maxTotalTrials": 2})
    for sweep in running:
        sweep.signal(1)

    for sweep in counting:
        assert sweep.await_end()["bestTrial"]["parameters"] == {"x": 3}
        assert_every_report_counted_once(sweep)
    assert flag.await_end()["bestTrial"]["parameters"] == {"x": 2, "augment": True}
    assert [trial["status"]["score"] for trial in flag.trials()] == [11, 3, 12]
    added = ended.await_trial(1, intervals=1)
    parameters = ended.trials()[1]["spec"]["parameters"]
    assert added["score"] == parameters["x"] + 10 * parameters["augment"]
