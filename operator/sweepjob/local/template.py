"""What a pod template means on this machine, which has no images, volumes or Secrets."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from sweepjob.api.outputs import Outputs
from sweepjob.api.spec import SweepSpec
from sweepjob.errors import ManifestError, Problem
from sweepjob.launch.commands import Trainer
from sweepjob.local.store import FOLDER
from sweepjob.trainer_path.sweepjob_log import later_ranks

_POD = "spec.trial.template.spec"


class Template:
    def __init__(self, spec: SweepSpec) -> None:
        self._spec, trainer = spec, Trainer.find(spec.trial)
        self._pod, self.container, self.path = trainer.pod, trainer.container, trainer.path

    def check(self, project: Path) -> None:
        if problems := [*self._unrunnable(project), *self._unset_variables()]:
            raise ManifestError(*problems)

    def ignored(self) -> Iterator[Problem]:
        """What a local run goes without, though the trainer may depend on it."""
        if self.container.get("envFrom"):
            yield f"{self.path}.envFrom", "is not read on this machine: trials inherit your environment instead"
        if self.container.get("volumeMounts"):
            yield f"{self.path}.volumeMounts", "nothing is mounted on this machine: trials see its own files"
        if self._pod.get("initContainers") or len(self._pod["containers"]) > 1:
            yield _POD, f"only the container {self.container['name']!r} runs on this machine"
        outputs = self._spec.trial.outputs or Outputs()
        whose = "all trials'" if outputs.keep is None else f"the best {outputs.keep} trials'"
        for field in outputs.to_dict().keys() & {"claimName", "uri", "size"}:
            yield f"spec.trial.outputs.{field}", f"is for a cluster. On this machine, {whose} files stay in {FOLDER}"

    def _unrunnable(self, project: Path) -> Iterator[Problem]:
        if self._spec.trial.nodes > 1:
            yield "spec.trial.nodes", "a trial on several nodes needs a cluster: use `sweepjob submit`, or remove this"
        if not self.container.get("command"):
            yield f"{self.path}.command", "this machine has no image to take an ENTRYPOINT from: give the command"
            return
        program = self.container["command"][0]
        if "$" in program or any(variable["name"] == "PATH" for variable in self.container.get("env", [])):
            return
        search = os.pathsep.join(str(project / folder) for folder in _search_path().split(os.pathsep))
        if shutil.which(project / program if "/" in program else program, path=search) is None:
            where = f"is not an executable file, seen from {project}" if "/" in program else "is not on your PATH"
            yield f"{self.path}.command", f"{program!r} {where}. Trials run on this machine, not in the image"

    def _unset_variables(self) -> Iterator[Problem]:
        for position, variable in enumerate(self.container.get("env", [])):
            sources = variable.get("valueFrom")
            if not isinstance(sources, dict) or variable["name"] in os.environ:
                continue
            if not any(isinstance(source, dict) and source.get("optional") for source in sources.values()):
                advice = f"needs a cluster. On this machine, give it from your shell: export {variable['name']}=..."
                yield f"{self.path}.env[{position}].valueFrom", advice


def inherited_environment() -> dict[str, str]:
    """This process's own, without what it may have received as another sweep's trial."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("SWEEP_PARAM", "SWEEP_RESUME"))}
    # A sweep may run as any task of srun or mpirun, and each of its trials is still a run of its own.
    return own | dict.fromkeys(later_ranks(), "0") | {"PATH": _search_path()}


def _search_path() -> str:
    """`.venv/bin/sweepjob run` means that environment's `python`, unless the user has activated another."""
    ours, theirs = str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)
    holds_only_us = any(Path(sys.prefix, name).exists() for name in ("pipx_metadata.json", "uv-receipt.toml"))
    is_activated = os.environ.keys() & {"VIRTUAL_ENV", "CONDA_PREFIX"}
    leads = sys.prefix != sys.base_prefix and not (holds_only_us or is_activated)
    return os.pathsep.join([ours, theirs] if leads else [theirs, ours])
