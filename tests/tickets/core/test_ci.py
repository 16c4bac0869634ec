from datetime import UTC, datetime, timedelta

from tickets.core import ci
from tickets.core.checks import CI, Check

NOW, SETTLE = datetime(2030, 1, 1, tzinfo=UTC), timedelta(seconds=15)
GREEN, RED, RUNNING = Check("lint", CI.GREEN), Check("test", CI.RED, job_id="7"), Check("build", CI.PENDING)
MANUAL = Check("deploy", CI.PENDING, needs_person=True)


def test_only_a_heads_first_failure_may_be_flaky():
    assert ci.may_be_flaky([RED], CI.PENDING, has_rerun=False)
    assert not ci.may_be_flaky([RED], CI.PENDING, has_rerun=True)
    assert not ci.may_be_flaky([RED], CI.RED, has_rerun=False)
    assert not ci.may_be_flaky([GREEN], CI.PENDING, has_rerun=False)


def test_a_rerun_waits_for_running_jobs_but_not_for_manual_ones():
    assert ci.can_run_again([RED, MANUAL]) and not ci.can_run_again([RED, RUNNING])


def test_the_old_failure_of_a_job_that_runs_again_is_not_believed():
    assert ci.read(ci.without_old_failures([GREEN, RED], ["7"]), ()).state is CI.PENDING
    assert ci.read(ci.without_old_failures([GREEN, RED], ["6"]), ()).state is CI.RED


def test_a_failure_waits_for_the_same_check_on_the_base_until_ci_times_out():
    red = ci.read([RED], ())
    assert ci.compared_with_base(red, [RED], None, waits_used=0).state is CI.PENDING
    assert ci.compared_with_base(red, [RED], None, waits_used=1) == red
    assert ci.compared_with_base(red, [RED], True, waits_used=0).excused


def test_a_new_green_waits_for_late_checks_unless_the_required_ones_are_known():
    assert ci.unsettled_until(ci.read([GREEN], ()), CI.PENDING, NOW, SETTLE, NOW) == NOW + SETTLE
    assert not ci.unsettled_until(ci.read([GREEN], ()), CI.PENDING, NOW, SETTLE, NOW + SETTLE)
    assert not ci.unsettled_until(ci.read([GREEN], ["lint"]), CI.PENDING, NOW, SETTLE, NOW)


def test_the_hosts_rules_are_read_before_it_turns_green_before_the_merge_and_for_an_advisory_failure():
    assert ci.needs_host_rules([GREEN], (), CI.PENDING, before_merge=False)
    assert ci.needs_host_rules([GREEN], (), CI.GREEN, before_merge=True)
    assert not ci.needs_host_rules([GREEN], (), CI.GREEN, before_merge=False)
    assert ci.needs_host_rules([GREEN, RED], ["test"], CI.GREEN, before_merge=False)


def test_a_rerun_does_not_wait_for_jobs_that_the_failure_cancelled():
    assert ci.can_run_again([RED, Check("other", CI.PENDING, is_cancelled=True)])


def test_giving_up_on_checks_lasts_though_the_clock_starts_again():
    assert ci.stand_in_for(timedelta(), SETTLE, None, is_skipped=False) is None
    assert ci.stand_in_for(SETTLE, SETTLE, None, is_skipped=False) is ci.StandIn.ABSENT
    assert ci.stand_in_for(timedelta(), SETTLE, ci.StandIn.ABSENT, is_skipped=False) is ci.StandIn.ABSENT
    assert ci.stand_in_for(timedelta(), SETTLE, ci.StandIn.SKIPPED, is_skipped=False) is None
