"""Azure ML's sweep job YAML: the current schema, a pipeline's sweep step, and the 2021 preview."""

import math

from sweepjob.api.base import Json
from sweepjob.api.spec import MAX_CONCURRENT_TRIALS
from sweepjob.convert.azure_trial import convert_trial
from sweepjob.convert.draft import Draft, Members, duration, metadata
from sweepjob.convert.expressions import choice, quantized
from sweepjob.convert.shell import listed_values
from sweepjob.convert.source import Section, Source
from sweepjob.values.placeholders import written

ORIGINS = {
    "spec.objective": "objective",
    "spec.searchSpace": "search_space",
    "spec.sampling": "sampling_algorithm",
    "spec.earlyTermination": "early_termination",
    "spec.limits": "limits",
    "spec.trial": "trial",
}

_DEFAULT_TOTAL_TRIALS = 1000
_CONTINUOUS = ("uniform", "loguniform", "normal", "lognormal")
_POLICIES = {"bandit": "bandit", "median_stopping": "median", "truncation_selection": "truncation"}


def convert(root: Section, source: Source) -> Draft:
    root.skip("$schema", "id", "status", "creation_context", "log_files")
    job = _sweep_job(root)
    sampling, log_base = _sampling(job)
    space = _search_space(job.section("search_space", required=True), log_base)
    objective = job.section("objective", required=True)
    names = metadata(root, source, "name", "display_name", "experiment_name")
    root.drop("tags", "add the ones you need as metadata.labels")
    return Draft(
        metadata=names,
        objective={
            "primaryMetric": objective.text("primary_metric"),
            "goal": objective.word("goal", ("maximize", "minimize")),
        },
        search_space=space,
        sampling=sampling,
        early_termination=_policy(job.section("early_termination")),
        limits=_limits(job, sampling["algorithm"]),
        metrics={"source": "mlflow"},
        trial=convert_trial(job, space, source),
    )


def _sweep_job(root: Section) -> Section:
    kind = root.text("type", "sweep" if "search_space" in root else "command").lower()
    if kind in ("sweep", "sweep_job"):
        return root
    if kind != "pipeline":
        raise root.refusal("type", f"this is a {kind} job, not a sweep")
    jobs = root.section("jobs", required=True)
    sweeps = [name for name, job in jobs.members.items() if isinstance(job, dict) and job.get("type") == "sweep"]
    if len(sweeps) != 1:
        raise root.refusal("jobs", f"the pipeline has {len(sweeps)} sweep steps, and a SweepJob is exactly one")
    step = jobs.section(sweeps[0])
    step.skip("type")
    for name in jobs.rest():
        jobs.note(name, "dropped: only the pipeline's sweep step is converted")
    if isinstance(step.members.get("inputs"), dict):
        inputs = root.section("inputs")
        bound = {written(f"parent.inputs.{name}"): value for name, value in inputs.rest().items()}
        step.members["inputs"] = {
            name: bound.get(str(value).replace(" ", ""), value) for name, value in step.members["inputs"].items()
        }
    return step


def _sampling(job: Section) -> tuple[Members, float]:
    """The `sampling` field, and the base of the search space's exponents."""
    algorithms = ("random", "grid", "bayesian")
    key = "algorithm" if "algorithm" in job else "sampling_algorithm"
    if not isinstance(job.require(key), dict):
        return {"algorithm": job.word(key, algorithms)}, math.e
    settings = job.section(key)
    algorithm = settings.word("type", algorithms)
    if algorithm != "random":
        return {"algorithm": algorithm}, math.e
    seed = settings.optional_integer("seed")
    if seed is not None:
        settings.note("seed", "the trials are repeatable, but are not the ones that Azure ML draws from this seed")
    base = math.e if settings.text("logbase", "e") == "e" else settings.number("logbase")
    if base <= 1:
        raise settings.refusal("logbase", "must be e or a number above 1")
    if base != math.e:
        settings.note("logbase", f"exponents in the search space are taken to base {base:g}, and rewritten to base e")
    return {"algorithm": settings.word("rule", ("random", "sobol"), "random"), "seed": seed}, base


def _search_space(section: Section, log_base: float) -> Members:
    space = {name: _expression(section.section(name, required=True), log_base) for name in section}
    for name, expression in space.items():
        if any(value is None or isinstance(value, bool) for value in listed_values(expression)):
            section.note(name, "booleans and null arrive as true, false and null: quote them for another spelling")
    return space


def _expression(section: Section, log_base: float) -> Members:
    kind = section.word("type", ("choice", "randint", *_CONTINUOUS, *(f"q{kind}" for kind in _CONTINUOUS)))
    if kind == "choice":
        values = [
            _chosen_value(section, f"values[{index}]", value, log_base)
            for index, value in enumerate(section.items("values"))
        ]
        return choice(section, "values", values)
    if kind == "randint":
        return {"type": kind, "upper": section.integer("upper")}
    plain = kind.removeprefix("q")
    fields = {"mu": "mu", "sigma": "sigma"}
    if plain.endswith("uniform"):
        low, high = ("logMin", "logMax") if plain == "loguniform" else ("min", "max")
        fields = {low: "min_value", high: "max_value"}
    scale = math.log(log_base) if plain.startswith("log") else 1
    expression = {"type": plain} | {ours: section.number(theirs) * scale for ours, theirs in fields.items()}
    return expression if kind == plain else quantized(section, expression, section.number("q"))


def _chosen_value(parent: Section, key: str, value: Json, log_base: float) -> Json:
    if not isinstance(value, dict):
        return value
    section = parent.child(key, value)
    return {
        name: _expression(section.child(name, member), log_base)
        if isinstance(member, dict) and "type" in member
        else _chosen_value(section, name, member, log_base)
        for name, member in section.whole().items()
    }


def _policy(section: Section) -> Members:
    if not section.members:
        return {}
    kind = _POLICIES[section.word("policy_type" if "policy_type" in section else "type", _POLICIES)]
    policy: Members = {"type": kind}
    if kind == "bandit":
        # The SDK writes 0 for the slack that is not used.
        factor, amount = section.number("slack_factor", 0), section.number("slack_amount", 0)
        if factor and amount:
            raise section.refusal(
                "", "sets both slack_factor and slack_amount, and only one can apply: remove the other"
            )
        if "slack_factor" not in section and "slack_amount" not in section:
            raise section.refusal("", "needs slack_factor or slack_amount")
        policy |= {"slackAmount": amount} if amount else {"slackFactor": factor}
    if kind == "truncation":
        policy["truncationPercentage"] = section.integer("truncation_percentage")
        policy["excludeFinishedTrials"] = section.get("exclude_finished_jobs") or None
    interval = section.integer("evaluation_interval", 1)
    if interval == 0:
        section.note("evaluation_interval", "0 is how Azure's SDK writes the default, 1")
    return policy | {"evaluationInterval": interval or 1, "delayEvaluation": section.integer("delay_evaluation", 0)}


def _limits(job: Section, algorithm: str) -> Members:
    is_preview = "limits" not in job and any(key in job for key in ("max_total_trials", "timeout_minutes"))
    section = job if is_preview else job.section("limits")
    total = section.optional_integer("max_total_trials")
    if total is None:
        total = _DEFAULT_TOTAL_TRIALS
        section.note("max_total_trials", f"not set, so limits.maxTotalTrials is Azure ML's default, {total}")
    concurrent = section.optional_integer("max_concurrent_trials")
    if concurrent is None and algorithm == "bayesian":
        concurrent = min(total, MAX_CONCURRENT_TRIALS)
        section.note("max_concurrent_trials", "not set, so all trials start at once: Bayesian search needs fewer")
    minutes = section.optional_integer("timeout_minutes")
    return {
        "maxTotalTrials": total,
        "maxConcurrentTrials": concurrent,
        "timeout": duration(section.optional_integer("timeout") if minutes is None else minutes * 60),
        "trialTimeout": duration(section.optional_integer("trial_timeout")),
    }
