import io
import random
import subprocess
import tarfile
from pathlib import Path

import pytest

from sweepjob import SweepError
from sweepjob.client.code import MAX_FOLDER_BYTES, pack


def make(**files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def members(folder="."):
    with tarfile.open(fileobj=io.BytesIO(pack(Path(folder))), mode="r:gz") as tar:
        return {member.name: member for member in tar}


def test_what_git_ignores_is_left_out_even_outside_a_repository():
    make(**{".gitignore": "*.log\n", "a.log": "", "pkg/módel.py": "", "pkg/__pycache__/m.pyc": ""})

    assert set(members()) == {".gitignore", "pkg", "pkg/módel.py"}
    assert not Path(".git").exists()


def test_the_repositorys_rules_and_nested_repositories_count():
    make(**{".gitignore": "runs\n", "src/runs": "", "src/train.py": "", "src/gone.py": "", "src/lib/util.py": ""})
    for command in (["init"], ["add", "src/gone.py"], ["init", "src/lib"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    Path("src/gone.py").unlink()

    assert set(members("src")) == {"train.py", "lib", "lib/util.py"}


def test_any_user_may_read_and_write_and_scripts_stay_executable():
    make(**{"run.sh": "", "data/private": ""})
    Path("run.sh").chmod(0o700)
    Path("data/private").chmod(0o600)

    assert {name: member.mode for name, member in members().items()} == {
        "run.sh": 0o777,
        "data": 0o777,
        "data/private": 0o666,
    }


def test_touching_a_file_changes_nothing():
    make(**{"train.py": "print()"})
    before = pack(Path())
    make(**{"train.py": "print()"})

    assert pack(Path()) == before


def test_it_is_packed_as_tightly_as_gzip_can():
    make(**{"train.py": "print()"})

    assert pack(Path())[8] == 2  # RFC 1952's XFL. With another level, a folder no longer equals its stored copy.


def test_a_link_stays_within_the_folder(own_folder):
    make(**{"src/real": "", "outside": ""})
    Path("src/inner").symlink_to(own_folder / "src/real")
    assert members("src")["inner"].linkname == "real"

    Path("src/outer").symlink_to("../outside")
    with pytest.raises(SweepError, match="outside the folder"):
        pack(Path("src"))


@pytest.mark.parametrize("compressible", [False, True])
def test_a_large_folder_is_refused_with_its_biggest_files(compressible):
    make(**{"train.py": "print()"})
    Path("weights").write_bytes(bytes(MAX_FOLDER_BYTES) if compressible else random.Random(0).randbytes(1_100_000))

    with pytest.raises(SweepError, match=r"too large .* are weights \([\d,]+ kB\), train.py"):
        pack(Path())
