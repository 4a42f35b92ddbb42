import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.api import names
from sweepjob.api.outputs import Outputs
from sweepjob.api.ranking import Standing, rank
from sweepjob.api.spec import Objective
from sweepjob.api.trial import TrialPhase
from sweepjob.errors import ManifestError
from sweepjob.kube.storage.retention import Retention

OBJECTIVE = Objective(primary_metric="accuracy", goal="maximize")
STANDINGS = st.lists(st.tuples(st.sampled_from(TrialPhase), st.none() | st.integers(0, 5)), min_size=1, max_size=8).map(
    lambda pairs: [Standing(phase, score, index) for index, (phase, score) in enumerate(pairs)]
)


def retention(keep, holders):
    made = Retention(OBJECTIVE, keep, {each.number: each for each in holders}.get)
    made.held = [each.number for each in holders]
    return made


@given(STANDINGS, st.integers(0, 4))
def test_the_best_finished_trials_and_all_unfinished_ones_keep_their_files(holders, keep):
    finished = sorted((each for each in holders if each.phase.finished), key=lambda each: rank(OBJECTIVE, *each))

    assert set(retention(keep, holders).surplus) == {each.number for each in finished[keep:]}
    assert retention(None, holders).surplus == []


@given(STANDINGS, st.integers(0, 4))
def test_files_that_are_turned_away_would_have_been_removed_anyway(standings, keep):
    *holders, last = standings
    phases = [last.phase] if last.phase.finished else [phase for phase in TrialPhase if phase.finished]

    if not retention(keep, holders).wants(last):
        assert all(last.number in retention(keep, [*holders, last._replace(phase=each)]).surplus for each in phases)


@pytest.mark.parametrize(("phase", "displaced"), [("Running", [1]), ("Stopped", [1, 0]), ("Failed", [])])
def test_a_trial_that_may_still_fail_does_not_take_the_room_of_the_best(phase, displaced):
    holders = [
        Standing(TrialPhase.SUCCEEDED, 2, 0),
        Standing(TrialPhase.SUCCEEDED, 1, 1),
        Standing(TrialPhase.PAUSED, 0, 2),
    ]

    assert retention(3, holders).displaced_by(Standing(TrialPhase(phase), 9, 3)) == displaced


def test_only_a_sweeps_own_folders_are_known_to_it():
    trial = names.trial_name("sweep", "uid", 12)
    folders = [trial, names.folder_name(trial, 2), names.trial_name("sweep", "earlier", 12), f"{trial}-copy", "data"]

    assert [names.folder_index("sweep", "uid", folder) for folder in folders] == [12, 12, None, None, None]


def test_a_path_within_another_is_kept_once():
    assert Outputs(paths=["./logs/", "logs/a", "outputs/best", "b"]).kept_paths == ["outputs", "logs", "b"]


@pytest.mark.parametrize("path", ["/data", "../up", "a/../..", ".", ""])
def test_a_path_must_stay_within_the_working_folder(path):
    with pytest.raises(ManifestError, match="within the trainer's working folder"):
        Outputs(paths=[path])
