"""Local commands and `kubectl apply` must make the same object of a file."""

import itertools
import json
from pathlib import Path

import pytest

from sweepjob.convert import convert
from sweepjob.errors import ManifestError
from sweepjob.manifest.documents import dump_yaml
from tests.support.manifests import load_objects
from tests.unit.convert.sources import AZURE, KATIB, WANDB

PUBLIC_FILES = Path(__file__).parents[3] / "shared" / "sweeps"
MANIFEST = """\
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata: {name: demo}
spec:
  objective: {primaryMetric: précision, goal: maximize}
  limits: {maxTotalTrials: 1e1}
  trial: {template: {spec: {containers: [{name: train}]}}}
  searchSpace:
    x:
      type: constant
      value:
"""
WORDS = """
y Y n N yes Yes YES yEs no on On oN off OFF true True tRue false null Null NULL nULL ~ = << 1e-3 1E3 1.0 -1.0 -0.0
+1.5e+3 010 0o10 0O10 0x1F 0X1f -0x1F 0b11 -0b11 08 09.5 1_000 1_0.5 ._5 .5_5 1:30 1:30.5 190:20:30 2026-01-02
2026-01-02T03:04:05Z 1e20 1e21 1e999 1e-999 1.2345678901234567e18 9223372036854775807 9223372036854775808
18446744073709551616 -9223372036854775809 inf nan Infinity 0x1p-2 1.2.3 '1.0' "y" !!str~5 !!float~5 !!int~'5'
"""
SCALARS = [
    *(word.replace("~", " ") if word.startswith("!") else word for word in WORDS.split()),
    *("".join(letters) for size in (1, 2, 3) for letters in itertools.product("018.e_+x", repeat=size)),
]
STRUCTURES = """\
- {y: a, off: b, 1.0: c, 1e-3: d, 0x10: e, 1e7: f, 0.123456789: g, 1:30: h, 2026-01-02: i}
- [null, {gone: null, kept: [{gone: ~}]}]
- &first {a: 1, b: 1}
- &second {a: 2, c: 2}
- {a: 0, <<: *first, b: 0}
- {<<: [*first, *second]}
- {"<<": *first, same: 1, same: 1}
- |
  one
  two
- >-
  one
  two
"""


def with_value(lines):
    return MANIFEST + "".join(f"        {line}\n" for line in lines)


def applied(kube, path):
    output = kube.kubectl("apply", "--dry-run=server", "--output=json", "--filename", str(path))
    return json.loads(output.stdout)


def value(manifest):
    """As JSON, which tells 1 from 1.0 and from true."""
    return [json.dumps(item, sort_keys=True) for item in manifest["spec"]["searchSpace"]["x"]["value"]]


def as_read_back(texts):
    """The server writes a float that is too large for an integer without a fraction, too."""
    return [repr(float(text)) if text.lstrip("-").isdigit() and abs(int(text)) >= 2**63 else text for text in texts]


def test_scalars_are_read_alike(kube, tmp_path):
    path = tmp_path / "sweep.yaml"
    path.write_text(with_value(f"- {scalar}" for scalar in SCALARS), "utf-8")
    ours, theirs = (as_read_back(value(manifest)) for manifest in (load_objects(path)[0], applied(kube, path)))
    assert dict(zip(SCALARS, ours, strict=True)) == dict(zip(SCALARS, theirs, strict=True))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_keys_nulls_merges_and_blocks_are_read_alike(kube, tmp_path, encoding, newline):
    path = tmp_path / "sweep.yaml"
    path.write_text(with_value(STRUCTURES.splitlines()), encoding, newline=newline)
    assert value(load_objects(path)[0]) == value(applied(kube, path))


def test_text_that_we_write_stays_text_for_kubectl(kube, tmp_path):
    path = tmp_path / "sweep.yaml"
    path.write_text(MANIFEST, "utf-8")
    [manifest] = load_objects(path)
    texts = [*SCALARS, dict.fromkeys(SCALARS, 1e-7), "a\n---\nb\n", " a\x85\t"]
    manifest["spec"]["searchSpace"]["x"]["value"] = texts
    path.write_text(dump_yaml(manifest), "utf-8")
    assert value(applied(kube, path)) == value(manifest)


def test_a_contradictory_key_that_kubectl_passes_over_is_refused_locally(kube, tmp_path):
    path = tmp_path / "sweep.yaml"
    path.write_text(with_value(["- {a: 1, a: 2}"]), "utf-8")
    assert value(applied(kube, path)) == ['{"a": 2}']
    with pytest.raises(ManifestError, match="'a' is given again"):
        load_objects(path)


def test_converted_manifests_are_accepted(kube, tmp_path):
    own = [tmp_path / f"{index}.yaml" for index in range(3)]
    for path, source in zip(own, (AZURE, KATIB, WANDB), strict=True):
        path.write_text(dump_yaml(source))
    manifests = []
    for index, path in enumerate([*own, *PUBLIC_FILES.glob("*/*.y*ml")]):
        try:
            manifest = convert(path, "trainer:1").manifest
        except ManifestError:
            assert path not in own
        else:
            manifest["metadata"] |= {"name": f"converted-{index}", "namespace": kube.namespace}
            manifests.append(manifest)
    path = tmp_path / "all.yaml"
    path.write_text("---\n".join(map(dump_yaml, manifests)), "utf-8")
    assert len(applied(kube, path)["items"]) == len(manifests)
