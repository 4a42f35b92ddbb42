from pathlib import Path

from sweepjob.local.sources import find_code

CODE = [
    *("train.py", "train", "model.yaml", "src/kernel.cu", "data/loader.py", "conf/model/big.yaml", "config.json"),
    *("experiments/named.yaml", "../shared/util.py", "results/__init__.py"),
]
OTHERS = [
    *("data/train.csv", "data/labels.json", "results.yaml", "scores.json", "experiments/other.yaml", "notes.ipynb"),
    *("outputs/copy.py", "lightning_logs/hparams.yaml", ".git/hook.sh", "env/pyvenv.cfg", "env/lib/torch.py"),
]


def test_sources_and_settings_count_and_links_lead_nowhere_twice():
    for path in map(Path, CODE + OTHERS):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
    for link, target in {"src/up": "..", "src/above": "../..", "knot": "knot", "gone.py": "nothing"}.items():
        Path(link).symlink_to(target)
    command = ["./train", "--config=experiments/named.yaml", "--out", "scores.json", "sh -c '. ../shared/util.py'"]

    assert find_code(Path.cwd(), command) == set(CODE)
