"""Sets W&B's client up for a trial, through its variables."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
lazy import configparser
lazy import netrc

from sweepjob.errors import ManifestError
from sweepjob.metrics.source import TrainerSetup

ROOT_VARIABLE = "WANDB_DIR"
FOLDER = "wandb"
"""The client makes this in its root folder, and in it a folder for each run."""
MARK = "-sweepjob-"

_FILE_SETTINGS = {
    "WANDB_X_TRANSACTION_LOG_FLUSH_INTERVAL": "0.02",  # Seconds. The default is 15.
    "WANDB_X_SKIP_TRANSACTION_LOG": "false",
    "WANDB_X_HISTORY_VALUE_ENCODING_JSON": "true",
}
_CREDENTIALS = ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")
_MAY_LACK_KEY = "SWEEP_WANDB_MAY_LACK_KEY"
"""Has the starter go offline if it finds no key."""
_PUBLIC_SERVER = "https://api.wandb.ai"
_REFERENCE = re.compile(r"\$\(([^)]+)\)")


def run_mark(prefix: str) -> str:
    """What the folders of one attempt's runs end with, given the prefix of its URLs or one that ends with it."""
    return MARK + prefix.rpartition("/")[2]


def variables(trainer: TrainerSetup, mark: str) -> dict[str, str]:
    chosen = _FILE_SETTINGS | {"WANDB_X_SYNC_DIR_SUFFIX": mark.removeprefix("-")}
    if not trainer.variables.get(ROOT_VARIABLE):
        chosen[ROOT_VARIABLE] = trainer.output
    if trainer.variables.get("WANDB_DISABLED", "").lower() in ("true", "1", "yes", "on"):
        return chosen | {"WANDB_DISABLED": "false", "WANDB_MODE": "offline"}
    if _must_be_offline(trainer):
        return chosen | {"WANDB_MODE": "offline"}
    return chosen | ({_MAY_LACK_KEY: "1"} if trainer.has_env_from else {})


def _must_be_offline(trainer: TrainerSetup) -> bool:
    """A disabled run has no file, and an online one fails without a key."""
    if mode := trainer.variables.get("WANDB_MODE"):
        return mode == "disabled"
    saved = _saved_settings(trainer) if trainer.is_here else {}
    if saved.get("mode", "online") in ("offline", "dryrun", "disabled"):
        return True
    if any(map(trainer.variables.get, _CREDENTIALS)) or saved.get("api_key"):
        return False
    if not trainer.is_here:
        return not (trainer.has_env_from or "NETRC" in trainer.variables)
    return not _is_logged_in(trainer, trainer.variables.get("WANDB_BASE_URL") or saved.get("base_url"))


def _saved_settings(trainer: TrainerSetup) -> dict[str, str]:
    """What `wandb login --host` and `wandb offline` wrote."""
    own = _path(trainer, "WANDB_CONFIG_DIR", "~/.config/wandb")
    saved = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, ValueError):
        saved.read([own / "settings", Path(trainer.workdir or "", FOLDER, "settings")])
    return dict(saved["default"]) if saved.has_section("default") else {}


def _is_logged_in(trainer: TrainerSetup, server: str | None) -> bool:
    try:
        url, known = urlsplit(server or _PUBLIC_SERVER), netrc.netrc(_path(trainer, "NETRC", "~/.netrc")).hosts
    except OSError, ValueError, netrc.NetrcParseError:
        return False
    return bool(known.keys() & {url.netloc, url.hostname})


def _path(trainer: TrainerSetup, variable: str, default: str) -> Path:
    return Path(trainer.workdir or "", named_path(trainer.variables, variable, default))


def named_path(variables: Mapping[str, str], name: str, default: str) -> Path:
    """`~` is the trainer's home, and not this process's."""
    path = Path(variables.get(name) or default)
    return Path(variables["HOME"], *path.parts[1:]) if path.parts[:1] == ("~",) and "HOME" in variables else path


def other_folder(trainer: TrainerSetup) -> str | None:
    """Where a pod's runs may be apart from its output folder. Lightning passes `dir="."`, which beats the variable."""
    root = _REFERENCE.sub(
        lambda name: trainer.variables.get(name[1], name[0]), trainer.variables.get(ROOT_VARIABLE, "")
    )
    if posixpath.normpath(root) == trainer.output:
        root = ""
    folder = posixpath.normpath(posixpath.join(trainer.workdir or "", root, FOLDER))
    if root and ("$(" in root or root.startswith("~") or not folder.startswith("/")):
        advice = "the sidecar reads W&B's runs there, so write the path out in full, or remove the variable"
        raise ManifestError((f"spec.trial.template: {ROOT_VARIABLE}", advice))
    return folder if folder.startswith("/") and posixpath.dirname(folder) != trainer.output else None
