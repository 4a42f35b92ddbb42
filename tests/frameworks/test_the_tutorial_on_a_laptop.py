"""An environment that holds PyTorch stands in for the page's `pip install`. All else is as the page has it."""

from tests.support import tutorial
from tests.support.frameworks import environment_of


def test_from_a_script_to_the_winning_model():
    reader = tutorial.Reader(environment_of("lightning"))

    printed = reader.follow(tutorial.LAPTOP)

    result = reader.check_the_winner("spirals")
    assert len(result.trials) == 8
    assert "INTERVAL   val_accuracy\n1 " in printed
    assert "adaptive at" in printed
