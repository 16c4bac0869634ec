import pytest

from tickets.core.checks import CI, Check, combine, describe

GREEN, RED, RUNNING = Check("ci/build", CI.GREEN), Check("lint", CI.RED), Check("e2e", CI.PENDING)


@pytest.mark.parametrize(
    ("checks", "required", "state", "words"),
    [
        ([], [], CI.PENDING, "no check has started"),
        ([GREEN], [], CI.GREEN, "passed"),
        ([GREEN], ["ci/*"], CI.GREEN, "passed"),
        ([Check("test [3.11]", CI.GREEN)], ["test [3.11]"], CI.GREEN, "passed"),
        ([GREEN], ["deploy"], CI.PENDING, "deploy has not started"),
        ([GREEN, RUNNING], ["ci/build"], CI.PENDING, "e2e has not finished"),
        ([GREEN, RUNNING, RED], ["ci/build"], CI.RED, "lint failed"),
        ([Check("release", CI.PENDING, needs_person=True)], [], CI.PENDING, "a person must start release"),
    ],
)
def test_checks_fold_into_one_state_with_a_reason(checks, required, state, words):
    assert combine(checks, required) is state
    assert words in describe(checks, required)
