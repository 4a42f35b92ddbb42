"""What the operator tells a worker's agent, as one argument of its command."""

import json
from typing import NamedTuple

WORK_FOLDER = "/sweepjob/work"


class Config(NamedTuple):
    operator_url: str
    most_trials: int
    measures_memory: bool
    cores: int | None
    """How many the template asks for, if it does."""
    needs_tls: bool

    def encode(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def decode(cls, text: str) -> Config:
        return cls(**json.loads(text))
