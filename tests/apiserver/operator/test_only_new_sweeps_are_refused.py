import pytest

from sweepjob.manifest.documents import dump_yaml
from tests.support.local_sweeps import cli, write
from tests.support.operator import OperatorProcess
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

NO_STYLE = grid([True], trial={"arguments": "flags"})
NO_OUTPUTS = grid(trial={"resumes": True}, metrics={"channel": "annotation"})


def arguments(sweep):
    [job] = eventually(lambda: sweep.owned("Job"))
    return job["spec"]["template"]["spec"]["containers"][-1].get("args")


@pytest.fixture
def submit(kube, tmp_path):
    options = ("--kubeconfig", kube.kubeconfig, "-n", kube.namespace)
    return lambda manifest: cli("submit", write(manifest, tmp_path / "sweep.json"), *options)


# First, while the module's operator has yet to start.
def test_sweeps_that_had_started_go_on_though_they_have_no_trial_yet(kube, release, submit, tmp_path):
    manifests = [each | {"metadata": {"name": f"sweep-{index}"}} for index, each in enumerate((NO_STYLE, NO_OUTPUTS))]
    sweeps = [Watched(kube, manifest) for manifest in manifests]
    for sweep, manifest in zip(sweeps, manifests, strict=True):
        status = '--patch={"status": {"phase": "Suspended", "seed": 1}}'
        kube.kubectl("patch", "sweepjob", sweep.name, "--subresource=status", "--type=merge", status)
        assert submit(manifest).exit_code == 0
    with OperatorProcess(release, tmp_path / "log"):
        assert list(map(arguments, sweeps)) == [["--x=true"], None]


@pytest.mark.parametrize(
    ("manifest", "words"),
    [(NO_STYLE, "style: switch     true gives --x"), (NO_OUTPUTS, "set trial.outputs.claimName")],
    ids=["style", "resumes"],
)
def test_submit_and_the_operator_refuse_a_new_one(kube, operator, submit, manifest, words):
    assert words in submit(manifest).stderr
    assert kube.list("SweepJob") == []

    sweep = Watched(kube, manifest)
    assert words in sweep.await_end("Failed")["message"]
    sweep.edit(limits={"maxTotalTrials": 1})
    assert words in sweep.await_end("Failed")["message"]
    assert sweep.trials() == []


def test_resumes_is_refused_where_no_disk_can_be_had(kube, operator):
    sweep = Watched(kube, grid(trial={"resumes": True}))

    assert "no default StorageClass" in sweep.await_end("Failed")["message"]


def test_styles_are_stored_and_shape_the_jobs_arguments(kube, operator):
    widths = {"type": "constant", "value": [8, 4], "style": "spread"}
    space = {"x": {"type": "choice", "values": [{"augment": False, "widths": widths}], "style": "negatable"}}
    manifest = grid(searchSpace=space, sampling={"algorithm": "grid"}, trial={"arguments": "flags"})
    assert arguments(Watched(kube, manifest)) == ["--no-x.augment", "--x.widths", "8", "4"]


@pytest.fixture
def apply(kube, tmp_path):
    def apply(name):
        manifest = grid(searchSpace={"NAME": {"type": "choice", "values": [1]}}, sampling={"algorithm": "grid"})
        (tmp_path / "sweep.yaml").write_text(dump_yaml(manifest).replace("NAME", name))
        return kube.kubectl("apply", "--filename", str(tmp_path / "sweep.yaml"), check=False)

    return apply


@pytest.mark.parametrize("name", ["n", "on", "1e3", "010"])
def test_a_name_that_kubectl_rewrites_fails_the_sweep(kube, operator, apply, name):
    apply(name)
    assert "put quotes around" in eventually(lambda: kube.get("SweepJob", "sweep")["status"]["message"])
    assert kube.list("SweepTrial") == []


def test_kubectl_itself_refuses_null_and_keeps_a_quoted_name(kube, operator, apply):
    assert apply("null").returncode == 1
    apply('"n"')
    [trial] = eventually(lambda: kube.list("SweepTrial"))
    assert trial["spec"]["parameters"] == {"n": 1}
