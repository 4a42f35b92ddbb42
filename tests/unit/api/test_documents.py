import io
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.errors import ManifestError
from sweepjob.manifest.documents import dump_yaml, load_sweep
from sweepjob.manifest.yaml_reader import MAX_BYTES, read_documents
from sweepjob.values.plain import as_applied
from tests.support.manifests import load_objects

MANIFEST = """\
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata: {name: demo}
spec:
  objective: {primaryMetric: précision, goal: maximize}
  searchSpace:
    lr: {type: loguniform, min: 1e-5, max: 1e-1}
  earlyTermination:
  limits: {maxTotalTrials: 1e2}
  trial:
    template:
      spec:
        containers:
          - name: train
            args:
              - |
                first
                second
"""
OTHER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: data}\n"


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "sweep.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1e-3", 0.001), ("1.0", 1), ("1e3", 1000), (".5", 0.5), ("1_000", 1000), ("1e30", 1e30)],
        *[("010", 8), ("0o10", 8), ("0x1F", 31), ("0b11", 3), ("08", 8), ("1e999", "1e999")],
        *[("y", True), ("N", False), ("on", True), ("Off", False), ("oN", "oN"), ("~", None)],
        *[("1:30", "1:30"), ("2026-01-02", "2026-01-02"), ("'1.0'", "1.0"), ("!!str 5", "5"), ("=", "=")],
    ],
)
def test_scalars_mean_what_they_do_to_kubectl(save, text, value):
    [read] = load_objects(save(f"a:\n- {text}"))[0]["a"]
    assert (read, type(read)) == (value, type(value))


def test_keys_become_text(save):
    assert load_objects(save("{n: a, 1.0: b, 0x10: c, 'y': d}")) == [{"false": "a", "1": "b", "16": "c", "y": "d"}]


def test_null_members_are_dropped_but_null_items_stay(save):
    assert load_objects(save("a: [null, {b: null, c: 1}]\nd:")) == [{"a": [None, {"c": 1}]}]


def test_a_merge_overrides_the_keys_above_it_and_yields_to_those_below(save):
    [read] = load_objects(save("base: &base {a: 1, b: 1}\nmerged: {a: 2, <<: *base, b: 2}"))
    assert read["merged"] == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST.encode("utf-8-sig"),
        MANIFEST.encode("utf-16"),
        MANIFEST.replace("\n", "\r\n").encode("utf-8-sig"),
        f"---\n# nothing\n---\n{OTHER}---\n{MANIFEST}---\n",
        MANIFEST + "kind: SweepJob\n",
    ],
    ids=["BOM", "UTF-16", "CRLF", "several documents", "harmless repeat"],
)
def test_a_file_means_the_same_however_it_was_saved(save, content):
    assert load_sweep(save(content)) == load_sweep(save(MANIFEST))


def test_json_and_lists_are_read(save):
    [manifest] = load_objects(save(MANIFEST))
    manifest["spec"]["objective"]["primaryMetric"] = "\N{ROCKET}"
    listed = json.dumps({"kind": "List", "items": [yaml.safe_load(OTHER), manifest]}, indent="\t")
    assert load_sweep(save(listed)).spec.objective.primary_metric == "\N{ROCKET}"


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(MANIFEST.encode())))
    assert load_sweep("-").spec.limits.max_total_trials == 100


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(30))
ALIAS_CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1500))
REFUSALS = {
    "holds no manifest": "# nothing\n",
    "holds 2 SweepJobs": f"{MANIFEST}---\n{MANIFEST}",
    "none of the file's 2 documents": f"{OTHER}---\n{OTHER}",
    "this is a ConfigMap": OTHER,
    "'kind' is given again on line 19": MANIFEST + "kind: Job\n",
    "'a' is given twice": '{"a": 1, "a": 2}',
    "line 2: .*spaces, not tabs": "a:\n\tb: 1",
    "quotes around text that holds a placeholder": "args: [--lr=${{parameters.lr}}]",
    "Remove the Markdown fence": f"```yaml\n{MANIFEST}```",
    "save the file as UTF-8": MANIFEST.encode("latin-1"),
    r"a\[0\]: .*infinity": "a: [.inf]",
    r"b: .*infinity": '{"b": 1' + "0" * 400 + "}",
    "names no finished anchor": "a: &a [*a]",
    "a key must be text": "a: {{b}}",
    "aliases expand": BOMB,
    "line 1: .*nested more than 100": "a: " + "[" * 200 + "]" * 200,
    "line 1: .*nest": "a: " + "[" * 100_000,
    "yaml: .*nested more than 100": "[" * 100_000,
    "maps are nested more than 100": ALIAS_CHAIN,
    "larger than 3 MiB": "#" * (MAX_BYTES + 1),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(save, cause):
    with pytest.raises(ManifestError, match=cause):
        load_sweep(save(REFUSALS[cause]))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ManifestError, match=r"absent\.yaml: cannot be read"):
        load_sweep(tmp_path / "absent.yaml")


TEXT = st.text() | st.text("01e._-+:xy<~= \n") | st.sampled_from(["y", "n", "1e3", "<<", "1:30", "2026-01-02", "0o7"])
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
DATA = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT | st.just("type"), inner, max_size=4),
    max_leaves=10,
)


@given(DATA)
def test_what_is_written_reads_back_the_same_with_either_set_of_rules(value):
    data = as_applied({"value": value})
    text = dump_yaml(data)
    assert repr(read_documents(text.encode(), "text").data) == repr([data])
    assert yaml.safe_load(text) == data


@pytest.mark.parametrize("text", ["\n", "done\n", "done\n\n"])
def test_a_list_can_be_written_an_item_at_a_time(text):
    assert yaml.safe_load(dump_yaml([{"log": text}]) * 2) == [{"log": text}] * 2


@given(st.text("ab1 :-[]{},&*!|>'\"#?<%\t\n", max_size=30))
def test_any_text_is_read_or_refused_by_name(text):
    try:
        documents = read_documents(text.encode(), "text")
    except ManifestError as error:
        outcome = str(error)
    else:
        outcome = f"text: {json.dumps(documents.data)}"
    assert outcome.startswith("text")
