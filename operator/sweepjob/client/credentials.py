"""Recognises files that hold credentials, by their names or by what is in them."""

from fnmatch import fnmatchcase
from pathlib import PurePath

import re2  # type: ignore[import-untyped]

_NAMES = (
    *(".env", ".env[._-]*", "*.env", "*.env.*", ".envrc", ".envrc.*", ".flaskenv"),
    *("[._]netrc*", "netrc", ".authinfo*", ".git-credentials", ".pypirc", ".htpasswd", ".*_history"),
    *(".pgpass", "pgpass.conf", ".my.cnf", ".mylogin.cnf"),
    *(
        ".boto",
        ".s3cfg",
        ".passwd-s3fs",
        "rclone.conf",
        ".dockercfg",
        ".dockerconfigjson",
        "kubeconfig",
        "*.kubeconfig",
    ),
    *(".databrickscfg", ".comet.config", "clearml.conf", "kaggle.json", ".vault-token", "token.pickle"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.keytab", "*.tfstate", "*.tfstate.*"),
)
# These say what a file of settings holds, and nothing about a file of another kind, such as `secrets.py`.
_SETTINGS_STEMS = (
    *("secret", "secrets", "*[._-]secrets", "client_secret*", "credentials", "*[._-]credentials", "creds"),
    *("token", "*[_-]token", "*api[_-]key", "*api[_-]keys", "*apikey", "service[_-]account*key*"),
)
_SETTINGS_SUFFIXES = ("", ".txt", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".csv", ".properties")
_FOLDERS = (".ssh", ".gnupg", ".aws", ".kube", ".secrets", ".config/gcloud", ".config/gh")
_FOLDERS_OF_SETTINGS = ("secrets", "credentials")
_KEY_SUFFIXES = (".pem", ".key")
_INNOCENT_SUFFIXES = (".pub", ".py", ".md")
_TEMPLATE = re2.compile(r"(^|[._-])(examples?|samples?|template|tmpl|tpl|dist)($|[._-])")

_PEM_KEY = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
_SECRET_SETTING = (
    r"api_?key|secret|(secret|access|account|private)_?key|passw(or)?d|(access|api|auth|hf|hub|refresh)_?token"
)
_SIGNS = {
    "a private key": (
        rf"\A\s*{_PEM_KEY}",
        # Code that only mentions the header has no key after it.
        rf"{_PEM_KEY}(?s:.{{0,200}}?)[A-Za-z0-9+/]{{40}}",
        r"\APuTTY-User-Key-File-\d",
        r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
        # DER: a sequence, the version, and then what PKCS #8, PKCS #1 or SEC 1 has next.
        r"\A\x30(\x82(?s:..)|\x81(?s:.)|[\x2e-\x7f])\x02\x01(\x00\x30|\x00\x02[\x81\x82]|\x01\x04)",
        r'client-key-data"?: *"?[A-Za-z0-9+/]{8}',
    ),
    "a login": (
        r"(?m)^\s*(machine\s+\S+|default)\s+login\s+\S+\s+password\s+\S+",
        r"\Ahttps?://[^\s:/@]+:[^\s/@]+@",
        r'"auths"\s*:(?s:.*?)"(auth|identitytoken)"\s*:\s*"[^"]+',
        r'"type"\s*:\s*"service_account"(?s:.*?)"private_key"\s*:\s*"-----[^"]+',
        r"(?m)^users:\s(?s:.*?)^\s+user:\s(?s:.*?)^\s+(token|password): *\S+",
        r"(?m)^//\S+:_(authToken|auth|password) *= *\S+",
        r"(?i)aws_secret_access_key\W{1,6}[A-Z0-9+/]{40}",
        r"Access key ID,Secret access key.*\s+.*AKIA[A-Z0-9]{16}",
    ),
    "a Kubernetes Secret": (
        r"(?m)^kind: *Secret\s(?s:.*?)^(data|stringData):\s+\S+: *\S+",
        r"(?m)^data:\s+\S+: *\S+\n( .*\n)*kind: *Secret\s",
    ),
    "an access token": (
        r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60}|glpat-[\w-]{20}|hf_[A-Za-z0-9]{34}\b|wandb_v1_\w{40})",
        r"\b(sk-(proj|ant|svcacct)-[\w-]{40}|sk-[A-Za-z0-9]{48}\b|xox[abpr]-\d{8}[\w-]{20}|pypi-AgE[\w-]{40})",
        r"\b(dapi[0-9a-f]{32}\b|hooks\.slack\.com/services/T\w+/B\w+/\w{24})",
    ),
}
# Unlike a variable's name or a word, a generated secret is long and mixes letters with digits.
_ASSIGNMENT = rf"""(?i)({_SECRET_SETTING})["'\]]*[ \t]*[:=][ \t]*["']?([\w+/-]{{20,}})"""
_PLACEHOLDER = re2.compile(rb"(?i)x{6}|0{8}|your|change_?me|replace|\.\.\.|<\w|\$\{|\{\{")


def _compile(pattern: str) -> re2._Regexp:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(pattern.encode(), options)


_CONTENTS = {what: _compile("|".join(f"(?:{sign})" for sign in signs)) for what, signs in _SIGNS.items()}
_ASSIGNED = _compile(_ASSIGNMENT)
_PUBLIC = _compile(r"-----BEGIN [A-Z0-9 ]*(CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)|\A(ssh|ecdsa)-\S+ AAAA")


def is_named_as_credentials(path: PurePath) -> bool:
    """`path` starts at the folder that is being shipped."""
    path = PurePath(path.as_posix().lower())
    if path.suffix in _INNOCENT_SUFFIXES or is_template(path):
        return False
    if any(fnmatchcase(path.name, name) for name in _NAMES) or _lies_in(path, _FOLDERS):
        return True
    return path.suffix in _SETTINGS_SUFFIXES and (
        any(fnmatchcase(path.stem.lstrip("."), stem) for stem in _SETTINGS_STEMS)
        or _lies_in(path, _FOLDERS_OF_SETTINGS)
    )


def is_template(path: PurePath) -> bool:
    return bool(_TEMPLATE.search(path.name.lower()))


def credentials_within(path: PurePath, content: bytes) -> str | None:
    """What a file holds that must not be shipped, such as "a private key"."""
    for what, signs in _CONTENTS.items():
        if any(not _PLACEHOLDER.search(match[0].split()[-1][-40:]) for match in signs.finditer(content)):
            return what
    if any(_looks_generated(match[_ASSIGNED.groups]) for match in _ASSIGNED.finditer(content)):
        return "a password or an API key"
    if path.suffix.lower() in _KEY_SUFFIXES and not (is_template(path) or _PUBLIC.search(content)):
        return "a key that is not a public one"
    return None


def _lies_in(path: PurePath, folders: tuple[str, ...]) -> bool:
    return any(path.full_match(f"**/{folder}/**") for folder in folders)


def _looks_generated(value: bytes) -> bool:
    is_path = value.startswith(b"/") and value.islower()
    return bool(re2.search(rb"\d[A-Za-z]+\d", value)) and not is_path and not _PLACEHOLDER.search(value)
