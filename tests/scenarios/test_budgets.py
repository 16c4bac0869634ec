"""Every loop is bounded, and only a failure of the work spends its budget."""

import pytest

from tests.support.world import APPROVE, FEATURE, asks, does, rejects
from tickets.engine import scheduler
from tickets.models import Pause, Worker
from tickets.owner import actions, overview

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
BROKEN = does(f"{FEATURE}; echo 'echo wrong' > src/f$n.sh")
NOISE = does(f"{FEATURE}; date +%N > src/attempt")


def test_a_red_gate_gets_a_fix_run_and_one_commit(world):
    n = world.start().issue(develop=[BROKEN, does(commit="feat: add it, tested")])
    world.lands(n)

    assert "`sh check.sh` failed" in world.prompts("develop", n)[1]
    assert f"FAILED tests/test_f{n}.sh" in world.prompts("develop", n)[1]
    assert world.site.git("log", "--format=%s", "main").splitlines() == ["feat: add it, tested", "chore: start"]


def test_gates_that_stay_red_spend_fixes_then_attempts_and_push_nothing(world):
    n = world.start(dev_attempts=2, gate_fixes=1).issue(develop=[BROKEN])
    ticket = world.settles(n, "blocked")

    assert world.roles(n) == ["develop"] * 4 and "dev_attempts" in ticket.reason
    assert world.site.branches() == ["main"] and len(world.site.bot_comments(n)) == 1


def test_an_empty_diff_spends_an_attempt_and_a_retry_renews_it(world):
    n = world.start(dev_attempts=2).issue(develop=[does("true"), "echo no reply", does()])
    assert world.settles(n, "blocked").cause == "attempts"
    assert world.roles(n) == ["develop"] * 2 and not world.site.pulls()

    world.owner(actions.retry, n)
    world.lands(n)


def test_the_last_repair_is_judged_before_the_block(world):
    n = world.start(review_rounds=2).issue(develop=[NOISE], review=[rejects("One", "Two", "Three", "Four")])
    world.settles(n, "blocked")
    world.idle()

    assert world.roles(n) == ["develop", "review"] * 3
    assert "Three" in world.prompts("develop", n)[1] and "Four" not in world.prompts("develop", n)[1]
    assert len(world.site.bot_comments(n)) == 1


def test_a_repair_that_changes_nothing_spends_its_round(world):
    n = world.start(review_rounds=2).issue(develop=[does()], review=[rejects("Wrong")])
    assert world.settles(n, "blocked").cause == "rounds"
    assert world.roles(n) == ["develop", "review", "develop", "develop"]


def test_a_missing_verdict_is_asked_for_twice_more_and_a_retry_goes_back_to_review(world):
    n = world.start().issue(review=["echo Looks fine"] * 3 + [APPROVE])
    assert world.settles(n, "blocked").cause == "verdict"
    world.owner(actions.retry, n)
    world.lands(n)
    assert world.roles(n) == ["develop", *["review"] * 4]


def test_runs_are_capped(world):
    n = world.start(ticket_runs=3).issue(develop=[NOISE], review=[rejects("Wrong")])
    assert "ticket_runs" in world.settles(n, "blocked").reason
    assert len(world.roles(n)) == 3


@pytest.mark.sandboxed
@pytest.mark.postgresql
def test_a_silent_agent_is_resumed_until_that_budget_is_spent(world):
    n = world.start(silence_seconds=0.5, resumes=1).issue(develop=["echo kept >> src/half; sleep 60"])
    ticket = world.settles(n, "blocked")

    assert list(ticket.runs.order_by("id").values_list("mode", flat=True)) == ["new", "idle-resume"]
    assert (ticket.cause, ticket.dev_attempts_used) == ("timeouts", 1)
    assert "interrupted" in world.prompts("develop", n)[1]


@pytest.mark.sandboxed
def test_a_gate_that_hangs_is_red(world):
    world.start(gate_timeout_seconds=1)
    n = world.issue(develop=[does(f"{FEATURE}; echo 'sleep 60' > tests/test_z.sh"), does("rm tests/test_z.sh")])
    world.lands(n)
    assert "timed out" in world.prompts("develop", n)[1]


def test_full_slots_hold_new_work_and_questions_free_them(world):
    world.start()
    Worker.objects.update(slots=1)
    asker, low, high = world.issue(develop=[asks("Why?")]), world.issue(), world.issue()
    world.until_due("develop", asker)
    world.owner(actions.set_priority, high, 1)
    scheduler.tick()
    waiting = world.ticket(low)
    assert (waiting.status, waiting.mode) == ("ready", "new") and "worktree" in waiting.reason

    world.lands(high)
    assert world.ticket(low).status != "merged"
    world.lands(low)


@pytest.mark.postgresql
def test_a_failed_preflight_pauses_the_project_and_spends_nothing(world):
    n = world.start(gates="echo no such tool; false").issue()
    world.until(Pause.objects.exists)
    world.idle()
    assert "no such tool" in overview.as_json()["paused"]["reason"] and "no such tool" in world.ticket(n).reason
    assert not world.roles(n)

    world.set(gates="sh check.sh")
    world.lands(n)


def test_three_blocks_in_a_row_pause_the_project(world):
    world.start(dev_attempts=1)
    for _ in range(3):
        world.settles(world.issue(develop=[does("true")]), "blocked")
    n = world.issue()
    world.idle()
    assert world.ticket(n).status == "ready" and "3 blocks in a row" in world.ticket(n).reason

    actions.resume(world.project, "owner")
    world.lands(n)


def test_no_worktree_opens_below_the_disk_floor(world, settings):
    settings.FORGE_MIN_FREE_GB = 10**9
    n = world.start().issue()
    world.idle()
    assert "disk" in world.ticket(n).reason and not world.worktree(n).exists()

    settings.FORGE_MIN_FREE_GB = 0
    world.lands(n)


def test_a_diff_too_large_to_review_goes_to_the_owner_but_a_lock_file_does_not(world):
    world.start()
    large = world.issue(develop=[does(f"{FEATURE}; seq 100000 > src/table")])
    locked = world.issue(develop=[does(f"{FEATURE}; seq 100000 > uv.lock")])
    assert "src/table" in world.settles(large, "awaiting_approval").reason
    assert world.roles(large) == ["develop"]
    world.lands(locked)
    assert (
        "uv.lock: +100000 -0" in world.prompts("review", locked)[0]
        and "+99999" not in world.prompts("review", locked)[0]
    )


def test_with_neither_gates_nor_ci_a_models_word_is_not_enough(world):
    n = world.start(gates="").issue()
    assert "neither gates nor CI" in world.reaches(n, "awaiting_approval").reason
