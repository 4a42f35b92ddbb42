from tests.cluster.test_metric_sources import EVENT_FILE
from tests.support.sweeps import Watched, grid


def test_argparse_reads_each_style(kube):
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--x", type=float)
        parser.add_argument("--augment", action="store_true")
        parser.add_argument("--widths", type=int, nargs="+")
        given = parser.parse_args()
        log(accuracy=sum(given.widths) - given.augment)
    """
    space = {
        "x": {"type": "constant", "value": 1},
        "augment": {"type": "choice", "values": [True, False], "style": "switch"},
        "widths": {"type": "constant", "value": [8, 4], "style": "spread"},
    }
    manifest = grid(script=script, searchSpace=space, sampling={"algorithm": "grid"}, trial={"arguments": "flags"})
    sweep = Watched(kube, manifest)
    assert sweep.await_end()["bestTrial"]["parameters"]["augment"] is False
    assert sorted(trial["status"]["score"] for trial in sweep.trials()) == [11, 12]


def test_a_placeholder_with_spaces_names_the_folder_of_event_files(kube):
    script = f"""
        folder = "/tmp/runs/" + os.environ["SWEEP_TRIAL"] + "/validation"
        os.makedirs(folder)
        open(folder + "/{EVENT_FILE.name}", "wb").write(bytes.fromhex("{EVENT_FILE.read_bytes().hex()}"))
    """
    manifest = grid(
        script=script,
        objective={"primaryMetric": "validation/epoch_loss", "goal": "minimize"},
        metrics={"source": "tensorboard", "path": "/tmp/runs/${{ trial.name }}"},
    )
    assert Watched(kube, manifest).await_end()["bestTrial"]["score"] == 4
