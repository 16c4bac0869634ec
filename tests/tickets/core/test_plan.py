from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tickets.core.checks import CI
from tickets.core.classify import ArmedFix, IdleResume, New
from tickets.core.lifecycle import Repair, Stage, Status
from tickets.core.merge_policy import PullFacts, Rules
from tickets.core.plan import MOST_PARKED_IN_LINE, plan
from tickets.core.snapshot import Folder, Hold, Machine, OpenPull, ProjectFacts, Reach, Snapshot, Start, TicketFacts
from tickets.core.steps import Step, backoff_seconds
from tickets.core.waiting import ForHost

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LATER = NOW + timedelta(minutes=1)
PROJECTS = (ProjectFacts(1, LATER), ProjectFacts(2, LATER))
quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def snapshot(*tickets, **facts):
    return Snapshot(**{"slots": 6, "checkouts": 2, "short_steps": 4, "projects": PROJECTS, "tickets": tickets, **facts})


def new(n, project=1, parked=False, priority=0):
    return TicketFacts(n, project, n, Status.READY, New(parked, priority))


def holding(n, mode):
    return TicketFacts(n, 1, n, Status.IN_PROGRESS, mode, slot=n)


def in_review(n, project=1, reviewed=True, queued=0):
    facts = PullFacts(Rules(ask_owner=False), ((project, "main"),), f"#{n}", NOW, NOW, CI.GREEN, reviewed=reviewed)
    facts = replace(facts, queued_at=NOW + timedelta(seconds=queued))
    return TicketFacts(n, project, n, Status.IN_REVIEW), OpenPull(n, n, facts, poll_at=LATER)


def with_pulls(*pairs, **facts):
    tickets, pulls = zip(*pairs, strict=True)
    return snapshot(*tickets, pulls=pulls, **facts)


def started(state, step=Step.DEVELOP):
    return [start.ticket for start in plan(state, NOW).starts if start.step is step]


def test_new_work_goes_parked_first_then_by_priority_then_by_number():
    assert started(snapshot(new(2), new(1), new(3, priority=1), new(4, parked=True))) == [4, 3, 1, 2]


def test_projects_share_the_slots_and_the_rest_are_told_why_they_wait():
    state = snapshot(new(1), new(2, project=2), new(3), slots=2)
    assert started(state) == [1, 2] and "all 2 are in use" in plan(state, NOW).reasons[3]


def test_a_folder_without_a_holder_is_released_and_takes_a_slot_until_then():
    state = snapshot(new(1), slots=1, folders=(Folder("app/9"),))
    assert plan(state, NOW).starts == [Start(Step.FREE_WORKTREE, folder="app/9")]


def test_one_preflight_comes_before_a_projects_tickets_and_holds_no_other_project():
    projects = (ProjectFacts(1, LATER, preflight_due=True), PROJECTS[1])
    starts = plan(snapshot(new(1), new(2), new(3, project=2), projects=projects), NOW).starts
    assert [(start.step, start.ticket) for start in starts] == [(Step.PREFLIGHT, None), (Step.DEVELOP, 3)]


def test_an_outage_holds_agents_but_not_gates_or_merges():
    holds = (Hold(1, Reach.AGENTS, "Limit reached."),)
    state = snapshot(new(1), holding(2, ArmedFix(Repair.CI)), holding(3, IdleResume(Stage.GATES)), holds=holds)
    assert started(state) == [3] and plan(state, NOW).reasons[1] == "Limit reached."
    reviewing = with_pulls(in_review(1), in_review(2, reviewed=False), holds=holds)
    assert started(reviewing, Step.MERGE) == [1] and not started(reviewing, Step.REVIEW)


def test_one_agent_probes_an_outage():
    (start,) = plan(snapshot(new(1), new(2), holds=(Hold(7, Reach.AGENTS, "Limit.", probe_at=NOW),)), NOW).starts
    assert (start.ticket, start.probes) == (1, (7,))


def test_a_projects_pause_holds_that_project_alone():
    assert started(snapshot(new(1), new(2, project=2), holds=(Hold(1, Reach.EVERYTHING, "Paused.", project=1),))) == [2]


def test_merges_are_serial_for_each_base():
    pairs = in_review(1, queued=5), in_review(2), in_review(3, project=2)
    assert started(with_pulls(*pairs), Step.MERGE) == [2, 3]
    assert started(with_pulls(*pairs, running=(Start(Step.MERGE, 1, 1, 1),)), Step.MERGE) == [3]


def changed(pair, **facts):
    ticket, pull = pair
    return ticket, replace(pull, facts=replace(pull.facts, **facts))


def test_a_promotion_takes_its_turn_on_its_source_and_on_its_target():
    promotion = changed(in_review(1, queued=1), queues=((1, "dev"), (1, "main")))
    for branch in ("dev", "main"):
        earlier, later = (changed(in_review(2, queued=at), queues=((1, branch),)) for at in (0, 2))
        assert started(with_pulls(promotion, earlier), Step.MERGE) == [2]
        assert started(with_pulls(promotion, later), Step.MERGE) == [1]


def test_a_withdrawn_pull_request_neither_merges_nor_keeps_others_waiting():
    assert started(with_pulls(changed(in_review(1), withdrawn=True), in_review(2, queued=1)), Step.MERGE) == [2]


def test_reviews_take_no_slot_and_have_a_cap_of_their_own():
    assert started(with_pulls(*(in_review(n, reviewed=False) for n in (1, 2, 3)), slots=0), Step.REVIEW) == [1, 2]


def test_a_failing_host_gets_one_worker():
    projects = (ProjectFacts(1, NOW, problem="Down."), ProjectFacts(2, NOW))
    state = with_pulls(in_review(1), projects=projects, running=(Start(Step.WATCH, 1, 9, 9),))
    assert plan(state, NOW).starts == [Start(Step.SYNC, 2)]


def test_a_back_off_is_explained_and_wakes_the_planner():
    soon = NOW + timedelta(seconds=2)
    made = plan(snapshot(replace(new(1), not_before=soon, error="The host is down.")), NOW)
    assert (made.starts, made.reasons[1], made.wake_at) == ([], "The host is down.", soon)
    assert [backoff_seconds(failures) for failures in (1, 2, 6, 7, 10_000)] == [1, 2, 32, 60, 60]


MAIN, ASH = Machine(1, 2, is_main=True), Machine(2, 2)


def on_each(state, step=Step.DEVELOP, machines=(MAIN, ASH)):
    views = (replace(state, here=m.id, slots=m.slots, is_main=m.is_main, machines=machines) for m in machines)
    return [started(view, step) for view in views]


def test_new_tickets_are_dealt_out_and_parked_ones_wait_for_their_machine():
    assert on_each(snapshot(*map(new, range(1, 6)))) == [[2, 4], [1, 3]]
    parked = [replace(new(n, parked=True), machine=ASH.id) for n in (1, 2, 3)]
    assert on_each(snapshot(*parked)) == [[], [1, 2]]


def test_tickets_that_are_held_keep_no_free_machine_idle():
    held = [replace(new(n), holds=(Hold(0, Reach.WORKTREES, "It waits for another."),)) for n in range(10, 20)]
    full = [replace(holding(n, None), machine=MAIN.id) for n in (1, 2)]
    assert on_each(snapshot(*full, *held, new(30))) == [[], [30]]


def test_a_machine_with_a_fault_of_its_own_is_passed_over_until_it_may_be_probed():
    logged_out = Hold(1, Reach.AGENTS, "Log in.", machine=ASH.id, probe_at=LATER)
    assert on_each(snapshot(new(1), new(2), holds=(logged_out,))) == [[1, 2], []]
    assert on_each(snapshot(new(1), new(2), holds=(replace(logged_out, probe_at=NOW),))) == [[2], [1]]
    assert on_each(snapshot(new(1), new(2)), machines=(MAIN, replace(ASH, failing=frozenset([1])))) == [[1, 2], []]


def test_merges_are_serial_across_machines():
    (first, first_pull), (second, second_pull) = in_review(1), in_review(2, queued=5)
    state = with_pulls((replace(first, machine=ASH.id), first_pull), (replace(second, machine=MAIN.id), second_pull))
    assert on_each(state, Step.MERGE) == [[], [1]]
    assert on_each(replace(state, running_elsewhere=(Start(Step.MERGE, 1, 2, 2),)), Step.MERGE) == [[], []]


def test_syncs_notifications_and_chores_are_the_main_machines():
    due = {"notify_at": NOW, "tidy_at": NOW, "step_requests": ((NOW, Start(Step.MERGE_NOTE, 1, step_request=1)),)}
    state = snapshot(projects=(ProjectFacts(1, NOW),), is_main=False, running_elsewhere=(Start(Step.TIDY),), **due)
    assert plan(state, NOW).starts == [Start(Step.TIDY)]


def test_a_ticket_does_not_start_in_the_folder_that_it_left_behind():
    state = snapshot(new(1), folders=(Folder("app/1", former_ticket=1),))
    assert plan(state, NOW).starts == [Start(Step.FREE_WORKTREE, folder="app/1")]


@st.composite
def snapshots(draw):
    slots = draw(st.integers(1, 6))
    exempt = st.builds(ArmedFix, st.sampled_from(Repair)) | st.builds(IdleResume, st.sampled_from(Stage))
    holders = [holding(n, draw(exempt | st.none())) for n in draw(st.sets(st.integers(1, slots)))]
    waiting = [
        new(n, draw(st.integers(1, 2)), draw(st.booleans()), draw(st.integers(-1, 1)))
        for n in draw(st.sets(st.integers(10, 20)))
    ]
    tickets = draw(st.permutations(holders + waiting))
    folders = [
        Folder(f"app/{t.id}", t.id, t.project)
        for t in tickets
        if draw(st.booleans() if t.slot else st.sampled_from([0, 0, 0, 1]))
    ]
    return snapshot(*tickets, slots=slots, folders=tuple(folders))


@quick
@given(snapshots())
def test_there_are_never_more_worktrees_than_slots(state):
    given_out = [start.slot for start in plan(state, NOW).starts if start.slot]
    held = [ticket.slot for ticket in state.tickets if ticket.slot]
    existing = {ticket.id for ticket in state.tickets if ticket.slot} | {folder.ticket for folder in state.folders}
    assert not given_out or len(existing) + len(given_out) <= state.slots
    assert len(set(held + given_out)) == len(held + given_out) and set(given_out) <= set(range(1, state.slots + 1))


@quick
@given(snapshots(), st.integers(0, 6))
def test_a_ticket_with_its_worktree_is_never_refused_for_budget_or_reclaimed(state, slots):
    state = replace(state, slots=slots)
    holders = {ticket.id: ticket.mode for ticket in state.tickets if ticket.slot}
    assert {n for n, mode in holders.items() if mode} <= set(started(state))
    assert not holders.keys() & started(state, Step.FREE_WORKTREE)


@quick
@given(snapshots())
def test_repairs_go_before_resumes_and_those_before_new_work(state):
    kinds = {ticket.id: type(ticket.mode) for ticket in state.tickets}
    order = [[ArmedFix, IdleResume, New].index(kinds[n]) for n in started(state)]
    assert order == sorted(order)


@quick
@given(snapshots())
def test_every_due_ticket_has_a_reason_and_no_lane_is_used_twice(state):
    made = plan(state, NOW)
    assert all(made.reasons.get(ticket.id) for ticket in state.tickets if ticket.mode)
    assert len({start.lane for start in made.starts}) == len(made.starts)


def test_polls_wait_for_the_pace_and_then_go_one_by_one_while_other_steps_do_not_wait():
    def started(paced_until):
        projects = tuple(ProjectFacts(n, NOW, paced_until=paced_until) for n in (1, 2))
        made = plan(with_pulls(in_review(1), projects=projects), NOW)
        return [start.step for start in made.starts], made.wake_at

    assert started(NOW + timedelta(seconds=5)) == ([Step.MERGE], NOW + timedelta(seconds=5))
    assert started(NOW)[0] == [Step.MERGE, Step.SYNC]
    assert started(NOW - timedelta(seconds=9))[0] == started(None)[0] == [Step.MERGE, Step.SYNC, Step.SYNC]


def test_a_merge_that_the_host_has_put_off_waits_for_the_pace():
    ticket, pull = in_review(1)
    pull = replace(pull, facts=replace(pull.facts, waiting=ForHost("checking")))
    assert not plan(with_pulls((ticket, pull), projects=(ProjectFacts(1, LATER, paced_until=LATER),)), NOW).starts


def test_a_write_to_the_host_goes_before_a_sync_unless_that_is_well_overdue():
    for overdue, first in ((0.5, Step.DELIVER), (2, Step.SYNC)):
        project = ProjectFacts(1, NOW - timedelta(seconds=overdue), deliver_at=NOW)
        assert plan(snapshot(projects=(project,)), NOW).starts == [Start(first, 1)]


def test_an_approved_change_that_is_tested_again_gives_up_its_worktree_and_one_in_its_first_ci_does_not():
    ticket, pull = in_review(1)
    for is_reviewed in (True, False):
        in_ci = replace(pull, facts=replace(pull.facts, ci=CI.PENDING, reviewed=is_reviewed))
        state = snapshot(replace(ticket, slot=1), new(2), pulls=(in_ci,), slots=1)
        assert plan(state, NOW).decisions[1].park is is_reviewed


def test_a_line_that_is_full_keeps_its_worktrees():
    for parked in (MOST_PARKED_IN_LINE - 1, MOST_PARKED_IN_LINE):
        *ahead, (last, its_pull) = [in_review(n, queued=n) for n in range(1, parked + 3)]  # the first is merging
        state = with_pulls(*ahead, (replace(last, slot=1), its_pull), slots=1)
        state = replace(state, tickets=(*state.tickets, new(99)))
        assert plan(state, NOW).decisions[its_pull.id].park is (parked < MOST_PARKED_IN_LINE)
