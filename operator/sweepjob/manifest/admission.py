"""The checks that only a new sweep must pass. One that has started goes on as it was."""

from collections.abc import Iterator
from itertools import chain, islice

from sweepjob.api.outputs import Outputs
from sweepjob.api.spec import SweepSpec
from sweepjob.api.sweep import SweepStatus
from sweepjob.errors import MAX_PROBLEMS, ManifestError, Problem
from sweepjob.launch.commands import Trainer, argument_mode
from sweepjob.launch.flags import style_problems
from sweepjob.launch.overrides import override_problems
from sweepjob.search.nodes import listed
from sweepjob.search.space import Space
from sweepjob.values.parameters import keys_within
from sweepjob.values.placeholders import PARAMETER_PREFIX, PLACEHOLDER, placeholder
from sweepjob.values.scalars import key_text, read_scalar

_PATHS_NEED_COMMAND = "the working folder can be read only if the trainer has a command: give it one"
_BARE_WORDS = {"true": "y, yes or on", "false": "n, no or off"}


def has_started(status: SweepStatus) -> bool:
    """A runner stores the seed once it has accepted a sweep, before any trial."""
    return status.seed is not None


def check_new_sweep(spec: SweepSpec, *, on_cluster: bool) -> None:
    """Raises ManifestError. The sweep has passed `check_sweep`."""
    problems = chain(_argument_problems(spec), cluster_problems(spec) if on_cluster else ())
    if first := list(islice(dict.fromkeys(problems), MAX_PROBLEMS)):
        raise ManifestError(*first)


def cluster_problems(spec: SweepSpec) -> Iterator[Problem]:
    """What stands in the way on a cluster, but not on the user's own machine."""
    yield from _misread_names(Space(spec.search_space))
    if spec.workers:
        yield from _worker_problems(spec)
    if not spec.trial.claim_name:
        yield from _sending_problems(spec)
    elif spec.trial.outputs and spec.trial.outputs.paths and not Trainer.find(spec.trial).container.get("command"):
        yield "spec.trial.outputs.paths", _PATHS_NEED_COMMAND


def _sending_problems(spec: SweepSpec) -> Iterator[Problem]:
    """Without a claim of the user's, files have to be sent out of the pod."""
    outputs, has_command = spec.trial.outputs or Outputs(), Trainer.find(spec.trial).container.get("command")
    if spec.metrics.channel != "http" and (spec.trial.resumes or outputs.uri or outputs.size or outputs.paths):
        path = "spec.trial.resumes" if spec.trial.resumes else "spec.trial.outputs"
        yield path, "with the annotation channel, files are lost with their pod: set trial.outputs.claimName"
    if spec.trial.resumes and not has_command:
        cause = "a checkpoint cannot be put back before the image's ENTRYPOINT runs"
        yield "spec.trial.resumes", f"{cause}: give the trainer a command, or set trial.outputs.claimName"
    if outputs.paths and not has_command:
        yield "spec.trial.outputs.paths", _PATHS_NEED_COMMAND


def _worker_problems(spec: SweepSpec) -> Iterator[Problem]:
    trainer = Trainer.find(spec.trial)
    if not trainer.container.get("command"):
        yield f"{trainer.path}.command", "a worker cannot know the image's ENTRYPOINT: give the command"
    if "activeDeadlineSeconds" in trainer.pod:
        advice = "this would end a worker with all its trials: use limits.trialTimeout"
        yield "spec.trial.template.spec.activeDeadlineSeconds", advice


def _argument_problems(spec: SweepSpec) -> Iterator[Problem]:
    space, trainer = Space(spec.search_space), Trainer.find(spec.trial)
    match argument_mode(spec.trial, trainer, space):
        case "flags":
            return style_problems(listed(space.root))
        case "hydra":
            return override_problems(space)
        case "none":
            return _idle_styles(space, trainer)


def _idle_styles(space: Space, trainer: Trainer) -> Iterator[Problem]:
    placed = set(PLACEHOLDER.findall("\n".join(trainer.words)))
    for name, _, origin in listed(space.root):
        if origin.style not in (None, "value") and PARAMETER_PREFIX + name in placed:
            cause = f"{origin.style} shapes only appended flags, not {placeholder(name)}"
            yield f"{origin.path}.style", f"{cause}: remove that placeholder, and set trial.arguments to flags"


def _misread_names(space: Space) -> Iterator[Problem]:
    """kubectl rewrites such keys before it sends them, so nothing tells them from ones that were meant."""
    for name, leaf in space.leaves.items():
        for key in sorted(_BARE_WORDS.keys() & {*name.split("."), *keys_within(list(leaf.listed))}):
            cause = f"the name {key} is what kubectl makes of a bare {_BARE_WORDS[key]}"
            yield f"spec.searchSpace.{name}", f"{cause}: put quotes around that word, or choose another"
    for name in space.root.members:
        if type(number := read_scalar(name)) in (int, float) and key_text(number) == name:
            cause = "kubectl rewrites a bare name that reads as a number, such as 1e3 to 1000"
            yield f"spec.searchSpace.{name}", f"{cause}: put quotes around such a name, or begin it with a letter"
