"""Measures what a local trial's own working folder costs: `python -m benchmarks.working_folders`."""

import statistics
import tempfile
import time
from pathlib import Path

from sweepjob.local.files import TrialFiles
from sweepjob.local.store import Store
from sweepjob.process.folders import Rewritten

REPEATS = 9
CODE = [f"src/{number % 10}/{number}.py" for number in range(100)]
PROJECTS = {
    "A script and its manifest": ["train.py", "sweep.yaml"],
    "100 source files": CODE,
    "100 source files, and 20,000 images": [*CODE, *(f"data/{number % 10}/{number}" for number in range(20_000))],
    "100 source files, and 500 earlier runs": [
        *CODE,
        *(f"lightning_logs/{run}/checkpoints/last" for run in range(500)),
    ],
}


def milliseconds(project: Path) -> float:
    times, rewritten = [], Rewritten()
    for index in range(REPEATS):
        files, start = TrialFiles(Store(project, "sweep"), index), time.process_time()
        files.open(1, rewritten, ["outputs"], resumes=False).find_rewritten()
        files.gather()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    print("| The project holds | Time |\n| --- | --- |")
    for description, names in PROJECTS.items():
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder, "home/user/work/project")
            for name in names:
                (project / name).parent.mkdir(parents=True, exist_ok=True)
                (project / name).write_bytes(bytes(3000))
            print(f"| {description} | {milliseconds(project):.0f} ms |")


if __name__ == "__main__":
    main()
