"""What holds for the files of all three systems."""

import contextlib
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepjob.convert import convert
from sweepjob.errors import ManifestError
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.documents import dump_yaml, load_sweep
from tests.unit.convert.sources import AZURE, KATIB, WANDB, Converter

PUBLIC_FILES = Path(__file__).parents[4] / "shared" / "sweeps"
each_system = pytest.mark.parametrize("source", [AZURE, KATIB, WANDB], ids=["azure", "katib", "wandb"])


@each_system
def test_a_field_that_nothing_reads_is_noted(tmp_path, source):
    assert "flavour: dropped" in Converter(tmp_path, source)({"flavour": "mint"}).notes


@each_system
def test_the_image_asked_for_replaces_the_files_own(tmp_path, source):
    result = Converter(tmp_path, source)(image="other:2")
    assert result.trainer["image"] == "other:2"
    assert "trainer:1 is replaced" in result.notes


@each_system
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_manifest(tmp_path, source, encoding):
    converter = Converter(tmp_path, source)
    expected = converter().manifest
    converter.path.write_text(f"---\n{converter.path.read_text()}---\n", encoding, newline="\r\n")
    assert convert(converter.path).manifest == expected


def test_a_field_in_other_letter_case_is_refused_and_a_misspelt_one_noted(azure):
    assert azure.refusal({"limits/Timeout": 5}) == "limits.Timeout: unknown field: did you mean timeout?"
    assert "limits.timout: dropped: did you mean timeout?" in azure({"limits/timout": 5}).notes


def test_a_repeated_key_is_noted(wandb):
    wandb()
    wandb.path.write_text(wandb.path.read_text() + "run_cap: 9\n")
    conversion = convert(wandb.path)
    assert conversion.manifest["spec"]["limits"]["maxTotalTrials"] == 9
    assert "'run_cap' is given again" in str(conversion.notes)


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ([], "this is not"),
        ([{"a": 1}], "this is not"),
        ([{"kind": "SweepJob"}], "already"),
        ([AZURE, WANDB], "2 sweeps"),
    ],
)
def test_a_file_without_exactly_one_sweep_is_refused(tmp_path, documents, cause):
    path = tmp_path / "other.yaml"
    path.write_text(yaml.safe_dump_all(documents))
    with pytest.raises(ManifestError, match=cause):
        convert(path, "trainer:1")


def paths(data, prefix=""):
    members = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in members:
        yield f"{prefix}{key}"
        yield from paths(value, f"{prefix}{key}/")


ODD_VALUES = [None, True, -1, 1.5, 10**400, float("inf"), "", "x y", "\0", [], [None], [{}], {}, {"type": []}]


@each_system
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_file_is_converted_or_refused_but_never_crashes(tmp_path_factory, source, data):
    damage = {data.draw(st.sampled_from(list(paths(source)))): data.draw(st.sampled_from(ODD_VALUES))}
    with contextlib.suppress(ManifestError):
        assert Converter(tmp_path_factory.getbasetemp(), source)(damage).spec["searchSpace"]


@pytest.mark.skipif(not PUBLIC_FILES.is_dir(), reason="the public sweep files are not here")
def test_public_files_give_a_valid_manifest_or_one_cause(tmp_path):
    files, causes = sorted(PUBLIC_FILES.glob("*/*.y*ml")), []
    for file in files:
        try:
            manifest = convert(file, "trainer:1").manifest
        except ManifestError as error:
            causes += error.problems
        else:
            (tmp_path / "sweep.yaml").write_text(dump_yaml(manifest), "utf-8")
            check_sweep(load_sweep(tmp_path / "sweep.yaml"))
    assert all(field for field, _ in causes)
    assert len(causes) <= len(files) / 4
