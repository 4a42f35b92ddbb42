"""Packs this Python, its C libraries, a worker's agent and the courier into a folder that runs in any Linux image.

    python bundle_python.py PACKAGE FOLDER

The folder works only at the place where a pod has it, as its program names its own loader by a full path.
"""

import compileall
import py_compile
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import re2

PLACE = Path("/sweepjob/tools/runtime")
AGENT_PARTS = ("api", "files", "metrics", "process", "sidecar", "trainer_path", "values", "worker")
UNUSED_MODULES = re.compile(
    r"_?(test|xx|tkinter|turtle|idlelib|ensurepip|pydoc|curses|readline|sqlite3|g?dbm|lzma|bz2|zstd|codecs_)"
    r"|site-packages|lib-dynload|config-|__pycache__|__phello__|venv|unittest|.*_test"
)

package, folder = map(Path, sys.argv[1:])
standard = Path(sysconfig.get_path("stdlib"))
library = folder / "lib" / standard.name
for part in (folder / "bin", library / "lib-dynload", library / "site-packages" / "sweepjob"):
    part.mkdir(parents=True)

python = Path(shutil.copy(Path(sys.executable).resolve(), folder / "bin" / "python"))
native = [Path(sys.executable).resolve(), *Path(re2.__file__).parent.glob("*.so")]
for extension in (standard / "lib-dynload").glob("*.so"):
    if not UNUSED_MODULES.match(extension.name):
        native.append(extension)
        shutil.copy(extension, library / "lib-dynload")
with zipfile.PyZipFile(folder / "lib" / f"{standard.name.replace('.', '')}.zip", "w") as archive:
    for entry in standard.iterdir():
        if not UNUSED_MODULES.match(entry.name) and (entry.suffix == ".py" or (entry / "__init__.py").exists()):
            archive.writepy(entry)

site = library / "site-packages"
shutil.copytree(Path(re2.__file__).parent, site / "re2")
for entry in package.glob("*.py"):
    shutil.copy(entry, site / "sweepjob")
for name in AGENT_PARTS:
    shutil.copytree(package / name, site / "sweepjob" / name)
compileall.compile_dir(site, quiet=1, force=True, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
shutil.copy("/etc/ssl/certs/ca-certificates.crt", folder / "authorities.pem")

for needed in set(re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *native], text=True))):
    shutil.copy(needed, folder / "lib")
libraries = list(folder.glob("lib/**/*.so*"))
subprocess.run(["strip", "--strip-unneeded", python, *libraries], check=True)
subprocess.run(["patchelf", "--remove-rpath", *libraries], check=True)
loader = Path(subprocess.check_output(["patchelf", "--print-interpreter", python], text=True).strip()).name
# Unlike a RUNPATH, an RPATH comes before the LD_LIBRARY_PATH of the user's image.
options = ["--set-interpreter", PLACE / "lib" / loader, "--force-rpath", "--set-rpath", PLACE / "lib"]
subprocess.run(["patchelf", *options, python], check=True)
