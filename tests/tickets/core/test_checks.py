import pytest

from tickets.core.checks import CI, Check, Demands, combine, describe, of_a_branch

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


@pytest.mark.parametrize(
    ("demands", "counts"),
    [
        (Demands(advisory=["Style / *"]), False),
        (Demands(advisory=["style / spelling"]), False),
        (Demands(advisory=["spelling"]), True),
        (Demands(advisory=["*"], required=["style / spelling (pull_request)"]), True),
        (Demands(advisory=["*"], required=["style*"]), True),
        (Demands(advisory=["*"], all_required=True), True),
    ],
)
def test_an_advisory_check_counts_only_if_the_host_requires_it(demands, counts):
    check = Check("style / spelling (push)", CI.RED)
    assert demands.counted([check]) == ([check] if counts else [])
    assert demands.remarks([check]) == ([] if counts else [f"{check.name} failed, but is advisory"])


def test_renovates_own_status_can_hold_a_merge_but_is_no_ci():
    passed, waiting = (Check("renovate/stability-days", state) for state in (CI.GREEN, CI.PENDING))
    assert combine(Demands().counted([passed]), ()) is CI.PENDING
    assert combine(Demands().counted([GREEN, waiting]), ()) is CI.PENDING
    assert combine(Demands([passed.name]).counted([GREEN, passed]), [passed.name]) is CI.GREEN


def test_a_deployment_that_waits_says_nothing_of_its_branch_but_ci_that_could_not_run_is_no_pass():
    deploy = Check("deploy", CI.PENDING, needs_person=True)
    assert (of_a_branch([GREEN, deploy]), of_a_branch([deploy])) == ([GREEN], [])
    assert combine(of_a_branch([deploy], failed_before=["deploy"]), ()) is CI.GREEN
    unpaid = Check("test", CI.PENDING, needs_person=True, could_not_run=True)
    assert combine(of_a_branch([GREEN, unpaid]), ()) is CI.PENDING


def test_checks_that_were_all_skipped_are_no_ci_unless_the_host_requires_one():
    skipped = Check("bot", CI.GREEN, is_skipped=True)
    assert Demands().counted([skipped]) == []
    assert (Demands(["bot"]).counted([skipped]), Demands().counted([skipped, GREEN])) == ([skipped], [skipped, GREEN])
