"""GitLab's CI."""

import pytest

from tickets.core.checks import CI, Demands, combine, describe, of_a_branch
from tickets.hosts.base import HostError

pytestmark = pytest.mark.hosts("gitlab")


@pytest.fixture
def states(site, host, pull):
    def read():
        return {check.name: check.state.value for check in host.checks(site.fake.tip("feat/1"), pull.number)}

    return read


def pipeline(site, sha, jobs, **options):
    made = site.fake.add_pipeline(sha, **options)
    for name, status in jobs.items():
        site.fake.add_job(made, name, status)
    return made


def merged_result(site, head):
    parents = [site.fake.tip("main"), head]
    return site.fake.commit(site.fake.merged_tree(*parents), parents, "Merged result")


def test_merged_results_count_only_for_the_head_that_they_merged(site, pull, states):
    pipeline(site, merged_result(site, pull.head), {"test": "success"}, ref="refs/merge-requests/1/merge")
    assert states() == {"test": "green"}
    head = site.push("feat/1", {"more": "more"})
    assert states() == {}
    pipeline(site, merged_result(site, head), {"test": "failed"}, ref="refs/merge-requests/1/merge")
    assert states() == {"test": "red"}


def test_the_old_heads_pipeline_says_nothing_of_the_new_head(site, pull, states):
    pipeline(site, pull.head, {"test": "success"})
    site.push("feat/1", {"more": "more"})
    assert states() == {}


def test_a_branchs_newest_pipeline_counts_beside_the_merge_requests_unless_it_was_cancelled(site, pull, states):
    pipeline(site, pull.head, {"lint": "success"})
    branch = pipeline(site, pull.head, {"lint": "failed"}, source="web")
    pipeline(site, pull.head, {"test": "success"}, ref="refs/merge-requests/1/head")
    assert states() == {"lint": "red", "test": "green"}
    site.fake.add_job(branch, "lint", "canceled")
    assert states() == {"test": "green"}


def test_jobs_that_may_fail_do_not_count_and_a_blocking_manual_one_needs_a_person(site, host, pull, states):
    made = pipeline(site, pull.head, {"test": "success"})
    site.fake.add_job(made, "flaky", "failed", allow_failure=True)
    site.fake.add_job(made, "preview", "manual", allow_failure=True)
    assert states() == {"test": "green"}
    site.fake.add_job(made, "deploy", "manual")
    assert [check.name for check in host.checks(pull.head, pull.number) if check.needs_person] == ["deploy"]


@pytest.mark.parametrize(
    ("status", "jobs", "state"),
    [
        ("failed", {"test": "success"}, "red"),
        ("skipped", {"test": "skipped"}, "pending"),
        ("running", {"build": "success"}, "pending"),
    ],
)
def test_the_pipeline_speaks_where_its_jobs_do_not(site, pull, states, status, jobs, state):
    pipeline(site, pull.head, jobs, status=status)
    assert states()["pipeline"] == state


def test_a_childs_failure_is_found_under_a_green_trigger_with_its_trace(site, host, pull, states):
    grandchild = pipeline(site, pull.head, {}, source="parent_pipeline")
    site.fake.add_job(grandchild, "unit", "failed", log="\x1b[31mFAILED one\x1b[0m\nERROR: Job failed: exit code 1\n")
    child, parent = pipeline(site, pull.head, {}, source="parent_pipeline"), pipeline(site, pull.head, {})
    site.fake.add_job(child, "python", "success", "bridge", child=grandchild)
    site.fake.add_job(parent, "tests", "success", "bridge", child=child)
    assert [name for name, state in states().items() if state == "red"] == ["tests / python / unit"]
    log = host.job_log(host.checks(pull.head, pull.number)[0])
    assert log == "Executing the script\nFAILED one\nERROR: Job failed: exit code 1"


def test_a_pipeline_in_a_hidden_project_counts_by_its_status(site, pull, states):
    hidden = pipeline(site, "b" * 40, {"secret": "failed"}, project_id=2)
    site.fake.add_job(pipeline(site, pull.head, {}), "deploy", "failed", "bridge", child=hidden)
    assert states() == {"deploy / pipeline": "red"}


def test_external_status_checks_are_required_by_name(site, pull, states):
    site.protect(checks=["audit"])
    assert states() == {"audit": "pending"}
    site.set_status(pull.head, "audit", "failure")
    assert states() == {"audit": "red"}


def test_only_what_has_ended_is_run_again(site, host, pull):
    made = pipeline(site, pull.head, {"test": "canceled"})
    assert host.rerun(host.checks(pull.head, pull.number))
    assert made["jobs"]["test"]["status"] == "pending"
    assert not host.rerun(host.checks(pull.head, pull.number))


@pytest.mark.parametrize("source", ["schedule", "trigger", "pipeline", "web", "api"])
def test_a_later_pipeline_with_other_jobs_neither_hides_a_failure_nor_adds_one(site, host, source):
    tip = site.fake.tip("main")
    pipeline(site, tip, {"test": "failed"}, ref="main")
    pipeline(site, tip, {"nightly": "success"}, ref="main", source=source)
    assert [(check.name, check.state) for check in host.checks(tip)] == [("test", CI.RED)]
    pipeline(site, tip, {"test": "success"}, ref="main")
    pipeline(site, tip, {"nightly": "failed"}, ref="main", source=source)
    assert combine(host.checks(tip), ()) is CI.GREEN


@pytest.mark.parametrize(
    ("reason", "started_at", "words"),
    [
        ("ci_quota_exceeded", None, "compute minutes"),
        ("stuck_or_timeout_failure", None, "no runner"),
        ("stuck_or_timeout_failure", "2030-01-01T00:00:00Z", "test failed"),
        ("script_failure", "2030-01-01T00:00:00Z", "test failed"),
    ],
)
def test_a_job_that_never_ran_needs_a_person(site, host, pull, reason, started_at, words):
    made = pipeline(site, pull.head, {"deploy": "skipped"})
    site.fake.add_job(made, "test", "failed", failure_reason=reason, started_at=started_at)
    checks = host.checks(pull.head, pull.number)
    assert combine(checks, ()) is (CI.RED if started_at else CI.PENDING) and words in describe(checks, ())


@pytest.mark.parametrize(
    ("errors", "state", "words"),
    [
        (None, CI.PENDING, "verified its account"),
        ("Identity verification is required in order to run CI jobs", CI.PENDING, "Identity verification"),
        ("jobs:test config contains unknown keys: scrip", CI.RED, "unknown keys"),
    ],
)
def test_a_pipeline_without_jobs_is_red_only_for_a_broken_file(site, host, pull, errors, state, words):
    pipeline(site, pull.head, {}, status="failed", yaml_errors=errors)
    [check] = host.checks(pull.head, pull.number)
    assert (check.state, check.could_not_run) == (state, state is CI.PENDING) and words in check.description


def test_jobs_behind_a_manual_deployment_do_not_keep_a_branch_pending(site, host):
    pipeline(
        site, tip := site.fake.tip("main"), {"test": "success", "deploy": "manual", "smoke": "created"}, ref="main"
    )
    assert combine(of_a_branch(host.checks(tip)), ()) is CI.GREEN


def test_jobs_that_an_advisory_failure_skipped_do_not_pass_for_done(site, host, pull):
    pipeline(site, pull.head, {"build": "success", "lint": "failed", "test": "skipped"})
    counted = Demands(advisory=["lint"]).counted(host.checks(pull.head, pull.number))
    assert combine(counted, ()) is CI.PENDING and "test could not run" in describe(counted, ())


def test_a_trains_squashed_commit_counts_for_the_head_that_it_began_on(site, pull, states):
    base = site.fake.tip("main")
    squashed = site.fake.commit(site.fake.merged_tree(base, pull.head), [base], "Squashed")
    pipeline(site, squashed, {"test": "success"}, ref="refs/merge-requests/1/train", source="merge_request_event")
    assert states() == {"test": "green"}
    site.push("feat/1", {"more": "more"})
    assert states() == {}


@pytest.mark.parametrize("name", ["trigger_jobs", "bridges"])
def test_children_are_found_under_either_name_and_never_missed_in_silence(site, pull, states, name):
    child = pipeline(site, pull.head, {"unit": "failed"}, source="parent_pipeline")
    site.fake.add_job(pipeline(site, pull.head, {}), "tests", "success", "bridge", child=child)
    site.fake.trigger_job_lists = {name}
    assert states()["tests / unit"] == "red"
    site.fake.trigger_job_lists = set()
    with pytest.raises(HostError, match="trigger jobs"):
        states()


def test_a_deployment_by_hand_does_not_hide_a_child_pipelines_failure(site, pull, states):
    child = pipeline(site, pull.head, {"unit": "failed"}, source="parent_pipeline")
    site.fake.add_job(pipeline(site, pull.head, {}), "tests", "success", "bridge", child=child)
    pipeline(site, pull.head, {"deploy": "success"}, source="web")
    assert states()["tests / unit"] == "red"


def test_jobs_that_a_failure_which_counts_has_skipped_need_no_person(site, host, pull):
    pipeline(site, pull.head, {"test": "failed", "package": "skipped"})
    assert [check.name for check in Demands().counted(host.checks(pull.head, pull.number))] == ["test"]
