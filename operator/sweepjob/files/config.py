"""What the operator tells the courier in a trial's pod, as one argument of its command."""

import json
from typing import NamedTuple, Self

from sweepjob.files.courier import Errand


class Config(NamedTuple):
    errand: Errand
    operator_url: str
    outputs: str

    def encode(self) -> str:
        return json.dumps(self)

    @classmethod
    def decode(cls, text: str) -> Self:
        errand, *rest = json.loads(text)
        return cls(Errand(*errand), *rest)
