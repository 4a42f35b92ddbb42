"""A sweep written in Python."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NoReturn, Self

from pydantic_core import to_jsonable_python
from rich.console import Console

from sweepjob.api.base import Json, Parameters
from sweepjob.api.choices import Algorithm, SourceName
from sweepjob.api.expressions import Expression
from sweepjob.api.names import API_VERSION
from sweepjob.api.outputs import Outputs
from sweepjob.api.policies import Policy
from sweepjob.api.result import SweepResult
from sweepjob.api.spec import Metrics, Patience, WarmStart
from sweepjob.api.sweep import SweepJob
from sweepjob.client.checking import check_manifest, reviewed
from sweepjob.client.handle import SweepHandle
from sweepjob.client.scope import Scope
from sweepjob.errors import ManifestError
from sweepjob.local.running import run_locally
from sweepjob.manifest.documents import dump_yaml, load_manifest
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.terminal.progress import conclusion, progress
from sweepjob.values.placeholders import PLACEHOLDER, written
from sweepjob.values.plain import as_applied, as_plain
lazy from sweepjob.client.submitting import submit

_SHELL_OPERATORS = frozenset({"&&", "||", "|", ";", ">", ">>", "<", "2>&1", "&"})


class Sweep:
    """What to search and with which script. Each argument is the manifest's field of that name, or as noted.

    Raises ManifestError, naming the manifest's field, if the sweep could not be run.

    Args:
        command: The trainer's command. A string is split into words as a shell would, but no shell runs it.
        sampling: `sampling.algorithm`.
        metrics: `metrics.source`, or all of `metrics`.
        image: The trainer's image. A local run needs none.
        gpus: How many `nvidia.com/gpu` a trial takes.
        resources: The trainer's `resources`.
        pod: More of the pod's `spec`, such as `tolerations` or `volumes`.
        container: More of the trainer's container, such as `volumeMounts`.
        outputs: `trial.outputs`, or just its `claimName`.
    """

    manifest: dict[str, Json]
    """The manifest as plain data. It may be edited."""

    def __init__(
        self,
        name: str,
        *,
        command: str | Sequence[str],
        search_space: Mapping[str, Expression],
        primary_metric: str,
        goal: Literal["maximize", "minimize"],
        score_by: Literal["best", "last", "folds"] | None = None,
        progress_metric: str | None = None,
        target: float | None = None,
        sampling: Algorithm | None = None,
        seed: int | None = None,
        initial_parameters: Sequence[Parameters] | None = None,
        earlier_values: Parameters | None = None,
        early_termination: Policy | None = None,
        max_total_trials: int | None = None,
        max_concurrent_trials: int | None = None,
        max_failed_trials: int | None = None,
        timeout: str | None = None,
        trial_timeout: str | None = None,
        silence_timeout: str | None = None,
        patience: Patience | None = None,
        metrics: SourceName | Metrics | None = None,
        image: str | None = None,
        gpus: int = 0,
        env: Mapping[str, str] | None = None,
        resources: Mapping[str, Json] | None = None,
        pod: Mapping[str, Json] | None = None,
        container: Mapping[str, Json] | None = None,
        arguments: Literal["auto", "flags", "hydra", "none"] | None = None,
        retries: int | None = None,
        resumes: bool | None = None,
        nodes: int | None = None,
        outputs: Outputs | Mapping[str, Json] | str | None = None,
        workers: int | None = None,
        trials_each: int | Literal["auto"] | None = None,
        warm_start: WarmStart | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        if gpus:
            resources = {**(resources or {}), "limits": {**(resources or {}).get("limits", {}), "nvidia.com/gpu": gpus}}
        trainer = {
            "name": "train",
            "image": image,
            "command": _words(command),
            "env": [{"name": key, "value": value} for key, value in env.items()] if env else None,
            "resources": resources,
            **(container or {}),
        }
        spec = {
            "objective": {
                "primaryMetric": primary_metric,
                "goal": goal,
                "scoreBy": score_by,
                "progressMetric": progress_metric,
                "target": target,
            },
            "searchSpace": search_space,
            "sampling": {
                "algorithm": sampling,
                "seed": seed,
                "initialParameters": initial_parameters,
                "earlierValues": earlier_values,
            },
            "earlyTermination": early_termination,
            "limits": {
                "maxTotalTrials": max_total_trials,
                "maxConcurrentTrials": max_concurrent_trials,
                "maxFailedTrials": max_failed_trials,
                "timeout": timeout,
                "trialTimeout": trial_timeout,
                "silenceTimeout": silence_timeout,
                "patience": patience,
            },
            "metrics": {"source": metrics} if isinstance(metrics, str) else metrics,
            "trial": {
                "arguments": arguments,
                "retries": retries,
                "resumes": resumes,
                "nodes": nodes,
                "outputs": {"claimName": outputs} if isinstance(outputs, str) else outputs,
                "template": {"spec": {"containers": [trainer], **(pod or {})}},
            },
            "workers": {"count": workers, "trialsEach": trials_each},
            "warmStart": warm_start,
        }
        metadata = {"name": name, "labels": labels}
        given = {key: value for key, value in _plain(spec, "spec").items() if value != {}}
        self._adopt({"apiVersion": API_VERSION, "kind": "SweepJob", "metadata": _plain(metadata), "spec": given}, None)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The sweep in a manifest file. It runs in that file's folder."""
        sweep = cls.__new__(cls)
        sweep._adopt(load_manifest(path), Path(path).absolute().parent)
        return sweep

    def to_yaml(self, path: str | Path | None = None) -> str:
        """The manifest, for `kubectl apply` or `sweepjob run`. It is also written to `path`, if one is given."""
        text = dump_yaml(_plain(self.manifest))
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    def run(self, folder: str | Path | None = None, *, restart: bool = False, quiet: bool = False) -> SweepResult:
        """Runs it on this machine as `sweepjob run` does, with trials started in `folder` or the current one."""
        job, console = self._reviewed(), Console(stderr=True, quiet=quiet, force_jupyter=False)
        with progress(console) as show:
            result = run_locally(job, Path(folder or self._folder or "."), restart=restart, show=show)
        console.out("\n".join(conclusion(result.sweep, result.trials)), highlight=False)
        return result

    def submit(
        self,
        *,
        code: str | Path | None = None,
        namespace: str | None = None,
        context: str | None = None,
        kubeconfig: str | Path | None = None,
    ) -> SweepHandle:
        """Starts it on the cluster as `sweepjob submit` does, and returns at once. Trials start in a copy of `code`."""
        self._reviewed()
        scope = Scope(namespace=namespace, context=context, kubeconfig=kubeconfig)
        return submit(_plain(self.manifest), scope, None if code is None else Path(code))

    def _reviewed(self) -> SweepJob:
        return reviewed(parse_sweep(_plain(self.manifest), complete=True))

    def _adopt(self, manifest: dict[str, Json], folder: Path | None) -> None:
        check_manifest(parse_sweep(manifest, complete=True))
        self.manifest, self._folder = manifest, folder


def _words(command: str | Sequence[str]) -> Sequence[str]:
    if not isinstance(command, str):
        return command
    try:
        words = shlex.split(PLACEHOLDER.sub(written(r"\1"), command))
    except ValueError as error:
        raise ManifestError(("command", f"cannot be split into words ({error}): give a list")) from None
    if operators := sorted(_SHELL_OPERATORS.intersection(words)):
        raise ManifestError(("command", f'{operators[0]} needs a shell: write ["sh", "-c", SCRIPT]'))
    return words


def _plain(data: Json, path: str = "") -> Json:
    """The data as it would be after a trip through a YAML file."""
    return as_applied(to_jsonable_python(as_plain(data, path), fallback=_refuse), path)


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"{value!r} cannot be written in a manifest: use numbers, text, booleans, lists and dicts")
