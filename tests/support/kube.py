"""A small synchronous Kubernetes client that deals in plain dicts, and never reads the user's kubeconfig."""

import base64
import contextlib
import copy
import json
import os
import tempfile
import uuid
from pathlib import Path

import requests
import yaml

from tests.support.prerequisites import run, tool

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}


class ApiError(Exception):
    """A refusal by the API server. `str()` gives its message."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def write_kubeconfig(path, cluster, user):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    }
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config))
    return path


class Kube:
    """Kinds are written as in manifests, such as "Pod". Extra keyword arguments become query parameters."""

    def __init__(self, kubeconfig, namespace="default"):
        self.kubeconfig = Path(kubeconfig)
        self.namespace = namespace
        self._folder = tempfile.TemporaryDirectory(prefix="sweepjob-kube-")
        self._resources = {}
        config = yaml.safe_load(self.kubeconfig.read_text())
        self._cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = self._save(self._cluster["certificate-authority-data"])
        if "token" in user:
            self._session.headers["Authorization"] = f"Bearer {user['token']}"
        else:
            self._session.cert = (self._save(user["client-certificate-data"]), self._save(user["client-key-data"]))

    def within(self, namespace):
        """The same client, for another namespace."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    @contextlib.contextmanager
    def new_namespace(self, labels=None):
        """A client for a fresh namespace that is ready for pods."""
        fresh = self.within(unique("test"))
        fresh.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": fresh.namespace, "labels": labels}})
        fresh.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        try:
            yield fresh
        finally:
            # A namespace takes seconds to go, and meanwhile the next test's operator would see its sweeps.
            fresh.delete_all("SweepJob")
            fresh.delete("Namespace", fresh.namespace)

    def token(self, service_account="default", pod=None, audience=None):
        """A service account's token; with `pod`, one bound to that pod, as the kubelet would mount it."""
        spec = {"expirationSeconds": 86400, "audiences": [audience] if audience else []}
        if pod:
            spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Pod", "name": pod}
        path = self._path("ServiceAccount", service_account, "token")
        return self.request("POST", path, {"spec": spec}).json()["status"]["token"]

    def as_service_account(self, name="default", pod=None):
        """A client with that service account's rights. Its `kubeconfig` serves other processes too."""
        path = Path(self._folder.name) / unique("kubeconfig")
        other = Kube(write_kubeconfig(path, self._cluster, {"token": self.token(name, pod)}), self.namespace)
        other._resources = self._resources
        return other

    def create(self, body, **query):
        return self.request("POST", self._path(body["kind"]), body, **{"fieldValidation": "Strict"} | query).json()

    def apply(self, body, **query):
        """Server-side apply."""
        query = {"fieldManager": "test", "force": "true", "fieldValidation": "Strict"} | query
        return self.patch(body["kind"], body["metadata"]["name"], body, how="apply", **query)

    def replace(self, body, subresource=None, **query):
        return self.request(
            "PUT", self._path(body["kind"], body["metadata"]["name"], subresource), body, **query
        ).json()

    def get(self, kind, name):
        return self.request("GET", self._path(kind, name)).json()

    def exists(self, kind, name):
        return bool(self.list(kind, fieldSelector=f"metadata.name={name}"))

    def list(self, kind, labels=None, **query):
        """`labels` is a selector such as "a=b,c"."""
        return self.request("GET", self._path(kind), labelSelector=labels, **query).json()["items"]

    def patch(self, kind, name, body, subresource=None, how="merge", **query):
        return self.request("PATCH", self._path(kind, name, subresource), body, _PATCH_TYPES[how], **query).json()

    def delete(self, kind, name, **query):
        """Like kubectl, this also deletes what the object owns; unlike it, it does not wait."""
        return self.request("DELETE", self._path(kind, name), **{"propagationPolicy": "Background"} | query).json()

    def delete_all(self, kind, **query):
        return self.delete(kind, None, **query)["items"]

    def logs(self, pod, container=None, **query):
        return self.request("GET", self._path("Pod", pod, "log"), container=container, **query).content.decode()

    def can(self, verb, resource, group="", name=None):
        """Whether this client may do that in its namespace. `resource` reads like "pods" or "pods/exec"."""
        resource, _, subresource = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name}
        spec = {"resourceAttributes": attributes | {"namespace": self.namespace}}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": spec}
        return self.create(review)["status"]["allowed"]

    def request(self, method, path, body=None, content_type="application/json", accept="*/*", **query):
        response = self._session.request(
            method,
            self._cluster["server"] + path,
            data=None if body is None else json.dumps(body, allow_nan=False),
            headers={"Content-Type": content_type, "Accept": accept},
            params=query,
            timeout=60,
        )
        if not response.ok:
            is_status = response.headers.get("Content-Type") == "application/json"
            raise ApiError(response.status_code, response.json()["message"] if is_status else response.text)
        return response

    @property
    def environment(self):
        """This process's environment, with every Kubernetes client pointed at this cluster."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HELM_", "KUBE"))}
        return inherited | {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": self._folder.name, "KUBERC": "off"}

    def kubectl(self, *arguments, **options):
        """Returns the finished process. Options are those of `subprocess.run`, such as `input` and `check=False`."""
        return run(tool("kubectl"), "--namespace", self.namespace, *arguments, env=self.environment, **options)

    def helm(self, *arguments, **options):
        return run(tool("helm"), "--namespace", self.namespace, *arguments, env=self.environment, **options)

    def _save(self, encoded):
        path = Path(self._folder.name) / unique("pem")
        path.write_bytes(base64.b64decode(encoded))
        return str(path)

    def _path(self, kind, name=None, subresource=None):
        if kind not in self._resources:
            self._discover()
        prefix, resource = self._resources[kind]
        scope = f"namespaces/{self.namespace}" if resource["scope"] == "Namespaced" else None
        return "/".join(filter(None, (prefix, scope, resource["resource"], name, subresource)))

    def _discover(self):
        # The core group comes last, so that "Event" means its kind.
        for root in ("/apis", "/api"):
            for group in self.request("GET", root, accept=_DISCOVERY).json()["items"]:
                version = group["versions"][0]
                prefix = "/".join(filter(None, (root, group["metadata"].get("name"), version["version"])))
                self._resources |= {
                    each["responseKind"]["kind"]: (prefix, each) for each in version.get("resources", ())
                }
