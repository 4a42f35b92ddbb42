import base64
import io
import json
import random
import string
import subprocess
import tarfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from sweepjob import SweepError
from sweepjob.client.code import pack
from tests.support.certificates import OlderAuthority

RSA, EC, ED = (
    rsa.generate_private_key(65537, 2048),
    ec.generate_private_key(ec.SECP256R1()),
    ed25519.Ed25519PrivateKey.generate(),
)
PEM = RSA.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def generated(length, alphabet=string.ascii_letters + string.digits * 3):
    return "".join(random.Random(length).choices(alphabet, k=length))


def make(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def shipped():
    with tarfile.open(fileobj=io.BytesIO(pack(Path())), mode="r:gz") as tar:
        return {member.name for member in tar if not member.isdir()}


_NAMES = """
.env .ENV .env.local .env.production prod.env conf/.env .envrc .netrc _netrc .git-credentials .pypirc .pgpass
id_rsa keys/id_ed25519 id_rsa_work server.key key.pem client.p12 .ssh/deploy .aws/credentials .kube/config kubeconfig
.config/gcloud/application_default_credentials.json credentials.json gcp-credentials.json client_secret_1.json
secrets.yaml .streamlit/secrets.toml secrets/wandb .secrets kaggle.json hf_token.txt .cache/huggingface/token
wandb_api_key terraform.tfstate .bash_history
"""
NAMES = _NAMES.split()

CONTENTS = {
    "pkcs8": PEM,
    "pkcs1 with a password": RSA.private_bytes(
        Encoding.PEM, PrivateFormat.TraditionalOpenSSL, BestAvailableEncryption(b"a")
    ),
    "openssh": ED.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()),
    "rsa der": RSA.private_bytes(Encoding.DER, PrivateFormat.TraditionalOpenSSL, NoEncryption()),
    "ec der": EC.private_bytes(Encoding.DER, PrivateFormat.TraditionalOpenSSL, NoEncryption()),
    "ec pkcs8 der": EC.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()),
    "ed25519 der": ED.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()),
    "a key far down, after bytes that are no text": b"\xff\x00" * 100_000 + PEM.encode(),
    "service account": json.dumps({"type": "service_account", "private_key": PEM}),
    "kubeconfig with a key": f"user:\n  client-key-data: {base64.b64encode(PEM.encode()).decode()}",
    "kubeconfig with a token": "kind: Config\nusers:\n- name: a\n  user:\n    token: abc\n",
    "secret": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  key: abc\n",
    "secret as kubectl prints it": "apiVersion: v1\ndata:\n  a: YWJj\n  b: YWJj\nkind: Secret\n",
    "netrc": "machine example.com\n  login user\n  password abc\n",
    "git": "https://me:abc@git.test\n",
    "docker": json.dumps({"auths": {"registry.test": {"auth": "YTpi"}}}),
    "npm": "//registry.test/:_authToken=abc\n",
    "aws": f"[default]\naws_secret_access_key = {generated(40)}\n",
    "wandb": f'os.environ["WANDB_API_KEY"] = "{generated(40, "0123456789abcdef")}"\n',
    "hugging face": f"login('hf_{generated(34, string.ascii_letters)}')",
    "github": f"ghp_{generated(36)}",
    "azure": f"AccountName=a;AccountKey={generated(86)}==",
}

INNOCENT = {
    ".env.example": f"HF_TOKEN=hf_{'x' * 34}\nWANDB_API_KEY=your-key-here\nAPI_KEY={'0' * 40}\n",
    "example.env": "TOKEN=",
    "secrets.template.yaml": "kind: Secret\nstringData:\n  key: <fill in>\n",
    "id_ed25519.pub": ED.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH),
    "public.pem": RSA.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo),
    "public.der": RSA.public_key().public_bytes(Encoding.DER, PublicFormat.PKCS1),
    "tokenizer.json": json.dumps({"vocab": {"password": 12, "secret": 13, "api_key": 14}}),
    "tokenizer_config.json": json.dumps({"eos_token": "<|end|>", "pad_token": "reserved0special1token234"}),
    "special_tokens_map.json": "{}",
    "added_tokens.json": "{}",
    "tokens.txt": "a b",
    "secrets.py": "token = os.environ['HF_TOKEN']\napi_key = readTheKeyFromTheEnvironment()\n",
    "credentials/__init__.py": 'HEADER = "-----BEGIN PRIVATE KEY-----"\n',
    "env.py": "",
    "gym.env.py": "",
    "conf/env/cartpole.yaml": "password: ${oc.env:PASSWORD}\nprivate_key: /home/user1/keys2/project3/deploy\n",
    "environment.yml": "",
    "model.keras": "",
    ".npmrc": "//registry.test/:_authToken=${NPM_TOKEN}\n",
    "sweep.yaml": "env:\n- name: API_KEY\n  valueFrom: {secretKeyRef: {name: a, key: b}}\n",
    "README.md": "-----\nPut it in `key.pem`:\n\n    -----BEGIN PRIVATE KEY-----\n    ...\n",
}


@pytest.mark.parametrize("git", ["no repository", "untracked", "tracked"])
def test_files_with_such_names_stay_behind_and_each_is_named(git, caplog):
    make(dict.fromkeys([*NAMES, "train.py"], "abc"))
    if git != "no repository":
        subprocess.run(["git", "init", "--quiet"], check=True)
    if git == "tracked":
        subprocess.run(["git", "add", "--force", "."], check=True)

    assert shipped() == {"train.py"}
    assert sorted(record.args[0] for record in caplog.records) == sorted(NAMES)


@pytest.mark.parametrize("kind", CONTENTS)
@pytest.mark.parametrize("name", ["notes.txt", ".env.example"])
def test_content_gives_a_file_away_under_any_name(name, kind, caplog):
    make({name: CONTENTS[kind], "train.py": ""})

    assert shipped() == {"train.py"}
    assert f"{name!r} is left out of the code, as it holds" in caplog.text


def test_innocent_files_are_shipped_without_a_word(caplog, tmp_path_factory):
    files = INNOCENT | {"ca.pem": OlderAuthority(tmp_path_factory.mktemp("authority")).path.read_bytes()}
    make(files)

    assert shipped() == set(files)
    assert not caplog.records


def test_a_link_takes_its_target_along_unless_that_is_a_template():
    make({"conf/production": "A=b", "a/.env.example": "A="})
    Path(".env").symlink_to("conf/production")
    Path("a/.env").symlink_to(".env.example")
    Path(".netrc").symlink_to("../elsewhere")

    assert shipped() == {"a/.env.example"}


def test_a_folder_of_nothing_else_is_refused():
    make({".env": "A=b"})

    with pytest.raises(SweepError, match="no file to ship"):
        pack(Path())
