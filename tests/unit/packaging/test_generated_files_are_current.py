import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hack.generate import REFERENCE, generated_files
from hack.generate.crds import sweep_schema, trial_schema
from hack.paths import CHART, ROOT
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.documents import load_sweep

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def undescribed(schema, path):
    for name, field in schema.get("properties", {}).items():
        if not field.get("description"):
            yield f"{path}.{name}"
        yield from undescribed(field.get("items") or field.get("additionalProperties") or field, f"{path}.{name}")


def unmet(requirements, pins_file):
    pins = [Requirement(line) for line in (ROOT / "requirements" / pins_file).read_text().splitlines()]
    versions = [(canonicalize_name(pin.name), next(iter(pin.specifier)).version) for pin in pins]
    return [
        str(wanted)
        for wanted in map(Requirement, requirements)
        if wanted.name != "sweepjob"
        and not any(
            name == canonicalize_name(wanted.name) and version in wanted.specifier for name, version in versions
        )
    ]


def test_the_crds_and_the_reference_match_the_models():
    stale = [str(path.relative_to(ROOT)) for path, text in generated_files().items() if path.read_text() != text]

    assert not stale, "run `make generate`"


@pytest.mark.parametrize("schema", [sweep_schema, trial_schema])
def test_every_field_has_a_description(schema):
    assert list(undescribed(schema(), "")) == [".apiVersion", ".kind", ".metadata"]


def test_the_references_example_is_valid(tmp_path):
    (tmp_path / "sweep.yaml").write_text(re.search(r"```yaml\n(.*?)```", REFERENCE.read_text(), re.DOTALL)[1])
    sweep = load_sweep(tmp_path / "sweep.yaml")

    check_sweep(sweep)
    assert sweep.metadata.name == "resnet"


def test_the_pins_satisfy_pyproject():
    project, groups = PROJECT["project"], PROJECT["dependency-groups"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]

    assert not unmet(project["dependencies"], "image.txt"), "run `make pin`"
    assert not unmet(project["dependencies"] + extras + groups["test"] + groups["lint"], "development.txt")


def test_the_chart_has_the_packages_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == PROJECT["project"]["version"]


def test_the_install_page_lists_every_value():
    page = (ROOT / "docs" / "install.md").read_text()

    assert [name for name in yaml.safe_load((CHART / "values.yaml").read_text()) if f"`{name}" not in page] == []
