"""SeaweedFS on loopback, as an S3 server that checks signatures."""

import json
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.ports import free_ports
from tests.support.prerequisites import tool
from tests.support.waiting import eventually

BUCKET = "models"
_KEY, _SECRET = "tester", "only-for-tests"


class S3Server:
    def __init__(self, url):
        self.url = url
        # With keys and an endpoint, the library looks for no cloud.
        self.environment = {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": _KEY, "AWS_SECRET_ACCESS_KEY": _SECRET}

    def store(self, prefix=None):
        keys = {"access_key_id": _KEY, "secret_access_key": _SECRET, "endpoint": self.url}
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        return S3Store(BUCKET, prefix=prefix, **keys, **options)

    def read(self, prefix):
        store = self.store(prefix)
        keys = [each["path"] for each in store.list().collect()]
        return {key: bytes(store.get(key).bytes()).decode("latin-1") for key in keys}

    def takes_files(self):
        with suppress(BaseError, OSError):
            # A new server takes one object at once, and the next only some 15 s later.
            return all(self.store().put(key, b"x") for key in ("ready", "steady"))
        return False


@contextmanager
def s3_server(folder):
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    identity = {"name": _KEY, "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.raftHashicorp": "true",
        "master.electionTimeout": "1s",
        "master.volumeSizeLimitMB": 2000,
        "volume.max": 100,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [tool("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process:
        try:
            server = S3Server(f"http://127.0.0.1:{ports['s3.port']}")
            eventually(server.takes_files)
            yield server
        finally:
            process.kill()
            for port in ports.values():
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    leftover.unlink()
