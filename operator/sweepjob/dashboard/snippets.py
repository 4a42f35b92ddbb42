"""The texts that the page offers to copy for a trial, each ready for a shell."""

from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.client.arguments import for_shell
from sweepjob.launch.arguments import as_flags, as_overrides, chosen_styles
from sweepjob.launch.flags import needs_style
from sweepjob.launch.overrides import override_problems
from sweepjob.search.fitting import fit
from sweepjob.search.space import Space
from sweepjob.values.parameters import flatten


class Snippets:
    def __init__(self, job: SweepJob) -> None:
        self._space = Space(job.spec.search_space)
        self._earlier_values = job.spec.sampling.earlier_values
        self._suits_hydra = not any(override_problems(self._space))

    def of(self, trial: SweepTrial) -> dict[str, str]:
        parameters = fit(self._space, trial.spec.parameters, self._earlier_values).parameters
        # Finding the styles takes as long as all the rest, and most sweeps have no value that they apply to.
        styles = chosen_styles(parameters, self._space) if any(map(needs_style, flatten(parameters).values())) else {}
        overrides = {"overrides": for_shell(as_overrides(parameters))} if self._suits_hydra else {}
        return {"arguments": for_shell(as_flags(parameters, styles)), **overrides}
