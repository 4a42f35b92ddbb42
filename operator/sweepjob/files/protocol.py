"""What couriers and the vault ask the operator. Each call bears the token of the pod that it is about."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

PERMIT_PATH = "/v1/permit"
HOLDINGS_PATH = "/v1/holdings"
VAULT_PORT = 28472

type Purpose = Literal["hello", "notice", "restore", "checkpoint", "save", "saved", "trouble"]


class Ask(NamedTuple):
    """From a courier. The vault checks each transfer by repeating the courier's own, with the courier's token."""

    trial: str
    attempt: int
    purpose: Purpose
    """`hello` tries the way. `notice`: the trainer has begun to write files, so a disk will be needed. `checkpoint`: it
    is still running. `save`: it has ended. `saved` and `trouble` tell how a transfer went."""
    message: str = ""
    """With `trouble`: a sentence for the user."""


class Permit(NamedTuple):
    verdict: Literal["go", "wait", "skip"]
    vault: str = ""
    """With `go`: the vault's URL."""
    displaces: Sequence[str] = ()
    """Trials whose files may go if that is the only way to make room for these, the first to go first."""


class Holdings(NamedTuple):
    """From the vault, about once a second."""

    trials: Sequence[str]
    """Those whose files it has whole. Empty if it was told to keep all."""
    used_bytes: int
    trouble: str = ""
    """Why it cannot store anything, as a sentence for the user."""
    sweep: str = ""
    """The sweep's uid."""


class Chores(NamedTuple):
    drop: Sequence[str] = ()
    """Trials whose files are to be removed."""
    leave: bool = False
    """The sweep needs the vault no more, which exits with 0."""
