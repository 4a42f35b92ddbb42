import re
from pathlib import Path

import pytest
import yaml

from hack.paths import ROOT
from tests.support import manifests, tutorial
from tests.support.local_sweeps import cli
from tests.support.own_folder import own_folder  # noqa: F401

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *(ROOT / "examples").glob("*.md")]
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target for target in targets if "://" not in target]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", sorted(PAGES), ids=name_of)
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_pages_that_the_code_names_exist():
    files = [file for folder in ("operator", "benchmarks", "hack") for file in (ROOT / folder).rglob("*.py")]
    named = {link for file in files for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text())}

    assert [link for link in named if not resolves(ROOT / "README.md", link)] == []


def test_the_readme_leads_to_every_page():
    assert set(map(name_of, MANUAL)) <= set(links(ROOT / "README.md"))


def test_every_section_of_the_tutorial_that_has_commands_is_known_to_its_tests():
    assert tutorial.sections_with_commands() == [tutorial.SET_UP, tutorial.LAPTOP, tutorial.CLUSTER, tutorial.WINNER]


def manifest_around(piece):
    """A page shows a whole manifest, some fields of a spec, or some parameters."""
    if "kind" in piece:
        return piece
    whole = manifests.sweep()
    if all("type" in value for value in piece.values()) and "earlyTermination" not in piece:
        piece = {"searchSpace": piece}
    trial = whole["spec"]["trial"] | piece.get("trial", {})
    trainer, *_ = trial["template"]["spec"]["containers"]
    trainer.setdefault("command", ["train"])
    whole["spec"] |= piece | {"trial": trial}
    return whole


@pytest.mark.parametrize("page", [page for page in MANUAL if "```yaml" in page.read_text()], ids=name_of)
def test_every_piece_of_a_manifest_is_valid(page):
    blocks = [text for language, text in CODE_BLOCK.findall(page.read_text()) if language == "yaml"]
    for piece in map(yaml.safe_load, blocks):
        if piece.get("kind", "SweepJob") == "SweepJob":
            Path("sweep.yaml").write_text(yaml.safe_dump(manifest_around(piece)))
            validated = cli("validate", "sweep.yaml")
            assert validated.exit_code == 0, validated.output
