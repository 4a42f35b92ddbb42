"""The error for a manifest that cannot be run."""

Problem = tuple[str, str]
MAX_PROBLEMS = 20
"""How many one error lists."""


class ManifestError(ValueError):
    """Each problem is a field's path, such as `spec.limits.timeout`, and what to do about it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{path}: {advice}" if path else advice for path, advice in self.problems)
