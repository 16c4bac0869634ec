"""GitHub's CI, with a classic token and with a fine-grained one that may not read check runs."""

import pytest

from tickets.core.checks import CI, Demands, combine, describe, of_a_branch
from tickets.hosts.base import HostError

pytestmark = pytest.mark.hosts("github")
SHA = "a" * 40


@pytest.fixture(params=["classic", "fine-grained"])
def host(request, site):
    if request.param == "fine-grained":
        site.token = site.fake.tokens["bot"] = "github_pat_0123456789"
        site.fake.forbidden = ["/check-runs"]
    return site.host()


def states(host):
    return sorted((check.name, check.state.value) for check in host.checks(SHA))


def test_jobs_and_statuses_count_together_on_every_page(site, host):
    site.fake.add_run(SHA, "CI", "success", {f"job {n}": "success" for n in range(site.page_size + 1)})
    assert (len(host.checks(SHA)), combine(host.checks(SHA), ())) == (site.page_size + 1, CI.GREEN)
    site.set_status(SHA, "job 0", "error")
    assert {("job 0", "green"), ("job 0", "red")} <= set(states(host))


def test_each_conclusion_is_green_red_or_pending(site, host):
    expected = dict.fromkeys(["success", "neutral", "skipped"], "green") | {"failure": "red", "timed_out": "red"}
    expected |= dict.fromkeys(["cancelled", "stale", "queued", "waiting", "action_required", "novel"], "pending")
    site.fake.add_run(SHA, "CI", "in_progress", {word: word for word in expected})
    assert dict(states(host)) == expected
    assert {check.name for check in host.checks(SHA) if check.needs_person} == {"waiting", "action_required"}


def test_a_run_stands_in_for_jobs_that_are_late_or_never_come(site, host):
    site.fake.add_run(SHA, "Staged", "in_progress", {"build": "success"})
    site.fake.add_run(SHA, "Broken", "startup_failure")
    site.fake.add_run(SHA, "Unapproved", "action_required")
    assert states(host) == [("Broken", "red"), ("Staged", "pending"), ("Unapproved", "pending"), ("build", "green")]


def test_a_superseded_run_is_dropped_whole(site, host):
    site.fake.add_run(SHA, "CI", "cancelled", {"test (${{ matrix.os }})": "cancelled", "lint": "failure"})
    site.fake.add_run(SHA, "CI", "success", {"test (linux)": "success", "lint": "success"})
    assert states(host) == [("lint", "green"), ("test (linux)", "green")]


@pytest.mark.parametrize(
    "later", [("Other", "success", "pull_request"), ("CI", "success", "push"), ("CI", "skipped", "pull_request")]
)
def test_no_other_workflow_trigger_or_skipped_run_hides_a_failure(site, host, later):
    workflow, result, event = later
    site.fake.add_run(SHA, "CI", "failure", {"test": "failure"})
    site.fake.add_run(SHA, workflow, result, {"test": result}, event)
    assert ("test", "red") in states(host)


def test_a_rerun_is_pending_at_once_and_then_counts_alone(site, host):
    run = site.fake.add_run(SHA, "CI", "failure", {"test": "failure"})
    assert host.rerun(host.checks(SHA))
    assert states(host) == [("test", "pending")]
    assert not host.rerun(host.checks(SHA)), "it is still running"
    site.fake.add_check_run(SHA, "test", "failure", "github-actions", run["check_suite_id"])
    assert states(host) == [("CI", "pending"), ("test", "red")]


@pytest.mark.parametrize(
    ("event", "path", "counts"),
    [
        ("dynamic", "dynamic/dependabot/dependabot-updates", False),
        ("dynamic", "dynamic/github-code-scanning/codeql", True),
        *((event, ".github/workflows/a.yml", False) for event in ("schedule", "issues", "workflow_dispatch")),
        *((event, ".github/workflows/a.yml", True) for event in ("push", "pull_request_target", "merge_group")),
    ],
)
def test_only_runs_that_test_the_commit_count(site, host, event, path, counts):
    site.fake.add_run(SHA, "Other", "failure", {"job": "failure"}, event, path=path)
    assert states(host) == ([("job", "red")] if counts else [])


def test_a_job_that_timed_out_is_red_and_one_that_a_person_cancelled_is_not(site, host):
    run = site.fake.add_run(SHA, "CI", "cancelled")
    site.fake.add_job(run, "docs", "cancelled", "The run was canceled by @owner.", minutes=7)
    assert (states(host), describe(host.checks(SHA), ())) == ([("docs", "pending")], "docs was cancelled")
    site.fake.add_timed_out_job(run, "test")
    assert states(site.host()) == [("docs", "pending"), ("test", "red")]


def test_a_push_run_that_its_twin_cancelled_does_not_count(site, host):
    site.fake.add_run(SHA, "CI", "cancelled", {"test": "cancelled"}, "push")
    site.fake.add_run(SHA, "Other", "success", {"lint": "success"})
    assert combine(host.checks(SHA), ()) is CI.PENDING
    site.fake.add_run(SHA, "CI", "success", {"test": "success"})
    assert states(host) == [("lint", "green"), ("test", "green")]


def test_a_job_that_may_fail_is_waited_out_and_then_counts_only_if_it_is_required(site, host):
    site.fake.workflow_files[".github/workflows/ci.yml"] = "jobs:\n  nightly:\n    continue-on-error: true\n"
    run = site.fake.add_run(SHA, "CI", "in_progress", {"nightly": "failure", "test": "success"})
    assert combine(host.checks(SHA), ()) is CI.PENDING
    run.update(status="completed", conclusion="success")
    checks = host.checks(SHA)
    assert (combine(checks, ()), Demands().remarks(checks)) == (CI.GREEN, ["nightly failed, but is allowed to"])
    assert combine(Demands(required=["nightly"]).counted(checks), ()) is CI.RED


def test_a_job_that_never_got_a_runner_needs_a_person(site, host):
    site.fake.add_unpaid_job(site.fake.add_run(SHA, "CI", "failure", {"later": "skipped"}), "test")
    checks = host.checks(SHA)
    assert (combine(checks, ()), [check.name for check in checks if check.could_not_run]) == (CI.PENDING, ["test"])
    assert "spending limit" in describe(checks, ())


def test_a_status_cannot_be_run_again(site, host):
    site.set_status(SHA, "outside", "pending")
    assert not host.rerun(host.checks(SHA))


def test_a_log_comes_from_storage_without_the_token_cleaned_and_cut(site, host):
    noise = "Installing things\n" * 1000
    log = f"{noise}\x1b[31mFAILED test_one\x1b[0m\n##[error]Process completed with exit code 1.\n{noise}"
    site.run_job(SHA, "test", passes=False, log=log)
    excerpt = host.job_log(host.checks(SHA)[0])
    assert "\nFAILED test_one\n" in excerpt
    assert len(excerpt) < 6100


def test_another_apps_check_is_its_newest_run_and_its_log_is_its_output(site):
    note = {"path": "a.py", "start_line": 3, "message": "Unused import"}
    site.fake.add_check_run(SHA, "lint", "success", "linter", suite=1)
    site.fake.add_check_run(SHA, "lint", "failure", "linter", suite=2, summary="One problem", annotations=[note])
    [check] = site.host().checks(SHA)
    assert (check.state, site.host().job_log(check)) == (CI.RED, "One problem\na.py:3: Unused import")


def test_without_the_right_to_list_runs_no_workflow_hides_another(site):
    site.fake.forbidden = ["/actions/"]
    site.fake.add_run(SHA, "CI", "failure", {"test": "failure"})
    site.fake.add_run(SHA, "Other", "success", {"test": "success"})
    assert states(site.host()) == [("test", "green"), ("test", "red")]


def test_a_token_that_sees_only_statuses_is_an_error_and_never_green(site, host):
    site.set_status(SHA, "outside", "success")
    site.fake.forbidden = ["/check-runs", "/actions/"]
    with pytest.raises(HostError, match="read access to Actions"):
        host.checks(SHA)


def test_a_refusal_is_not_sought_at_every_poll(site, host):
    host.checks(SHA)
    quota = site.fake.quota
    host.checks(SHA)
    assert site.fake.quota == quota


def test_a_report_that_a_passing_job_posted_is_no_allowed_failure(site):
    run = site.fake.add_run(SHA, "CI", "success", {"test": "success"})
    site.fake.posted.add(
        site.fake.add_check_run(SHA, "Report", "failure", "github-actions", run["check_suite_id"])["id"]
    )
    assert states(site.host()) == [("Report", "red"), ("test", "green")]


def test_a_failure_is_red_in_a_run_that_waits_for_a_person(site, host):
    site.fake.workflow_files[".github/workflows/ci.yml"] = "continue-on-error: true"
    site.fake.add_run(SHA, "CI", "waiting", {"test": "failure", "deploy": "waiting"}, "push")
    assert combine(of_a_branch(host.checks(SHA), failed_before=["test"]), ()) is CI.RED


def test_a_push_run_stands_in_only_for_the_cancelled_jobs_that_it_ran(site, host):
    site.fake.add_run(SHA, "CI", "cancelled", {"test": "cancelled", "e2e": "cancelled"})
    site.fake.add_run(SHA, "CI", "success", {"test": "success", "e2e": "skipped"}, "push")
    assert states(host) == [("e2e", "green"), ("e2e", "pending"), ("test", "green")]
