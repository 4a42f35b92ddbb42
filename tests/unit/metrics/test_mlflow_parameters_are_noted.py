from sweepjob.metrics.sources.mlflow.parameters import LoggedParameters, read_parameters


def logged(*batches):
    parameters = LoggedParameters()
    for batch in batches:
        fields = {"params": [{"key": name, "value": value} for name, value in batch.items()]}
        parameters.add(read_parameters("runs/log-batch", fields))
    return parameters.values


def test_a_single_parameter_is_read_and_a_tag_is_not():
    fields = {"run_id": "a", "key": "rate", "value": "0.1"}
    assert read_parameters("runs/log-parameter", fields) == [("rate", "0.1")]
    assert read_parameters("runs/set-tag", fields) == []


def test_a_name_with_several_values_is_left_out_for_good():
    assert logged({"fold": "1", "rate": "0.1"}, {"fold": "2", "rate": "0.1"}, {"fold": "1"}) == {"rate": "0.1"}


def test_long_names_and_values_are_left_out():
    longest = {"n" * 100: "v" * 100}
    assert logged(longest, {"n" * 101: "1", "layers": "v" * 101}, {"layers": "2"}) == longest


def test_the_first_200_usable_names_are_kept():
    assert list(logged({str(name): "1" for name in range(300)}, {"0": "2"})) == [str(name) for name in range(1, 201)]
