"""Approved changes are tested together, and land together."""

from functools import cache

import pytest
from django.core.management import call_command

from tests.support.git import git
from tests.support.world import FEATURE, asks, does
from tickets.core.steps import Step
from tickets.engine import runner, scheduler
from tickets.errors import Refused
from tickets.hosts.base import Unavailable
from tickets.models import Event, HostWrite, Job, Project, StepRequest, Ticket, Worker
from tickets.owner import actions, reverts, talk
from tickets.steps.project.train_departure import Departure

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def approved(world, openings, tmp_path):
    """Makes tickets whose approvals come at one moment. `scripts` has the developer's runs for each."""

    def make(count=3, scripts=(), **settings):
        if scripts:
            world.start(merge="ask")
            tickets = [world.reaches(n, "awaiting_approval").number for n in [world.issue(develop=s) for s in scripts]]
        else:
            tickets = openings.play(f"{count}_awaiting_approval", world, tmp_path)
        world.set(**{"merge_train": 8} | settings)
        for n in tickets:
            world.owner(actions.approve, n)
        return tickets

    return make


def trains(world):
    return world.project.pulls.filter(ticket__kind="train").order_by("pk")


def riders(world):
    return [[seat.rider.ticket.number for seat in train.seats.all()] for train in trains(world)]


def about_to_land(world):
    """Returns the train, and its merge, which has not begun."""
    job = world.until(lambda: scheduler.tick() or Job.objects.filter(step=Step.MERGE, ticket__kind="train").first())
    return job.pull, job


def in_ci(world):
    """Returns the train, on which no check starts until the test sets `ci_runs` again."""
    world.ci_runs = lambda branch: "train" not in branch
    return world.until(trains(world).first)


def all_merge(world, tickets):
    for n in tickets:
        world.reaches(n, "merged")
    world.until(lambda: not (HostWrite.objects.exists() or trains(world).filter(state="open").exists()))
    assert "failure" not in [build.state for build in world.builds if build.branch == "main"]


def landed(world):
    return sorted(int(name[5:-3]) for name in world.site.files() if name.startswith("src/f"))


def troubles():
    return list(Event.objects.filter(kind="trouble").values_list("text", flat=True))


@pytest.mark.quick_on("local")
@pytest.mark.postgresql
def test_changes_land_together_and_each_keeps_its_own(world, approved):
    if "protection" in world.site.features:
        world.site.protect(checks=["ci/build"] * (world.site.kind != "gitlab"), up_to_date=True)
    tickets = approved()
    before = len(world.builds)
    all_merge(world, tickets)

    assert riders(world) == [tickets] and landed(world) == tickets
    assert len([build for build in world.builds[before:] if build.branch != "main"]) <= 1
    assert world.site.git("rev-parse", "main^{tree}") == world.site.git(
        "rev-parse", f"{trains(world)[0].head}^{{tree}}"
    )
    assert world.site.branches() == ["main"] and "open" not in [pull.state for pull in world.site.pulls()]
    for n in tickets:
        pull = world.ticket(n).pulls.get()
        assert world.site.git("log", "--no-merges", "--format=%s", "main", "--", f"src/f{n}.sh") == f"feat: add f{n}"
        assert world.site.git("diff", "--name-only", f"{pull.merge_sha}^", pull.merge_sha).split()[0] == f"src/f{n}.sh"
        assert pull.merge_sha in world.site.bot_comments(pull.number, on_pull=True)[-1]
        assert world.site.is_closed(n) and world.roles(n) == ["develop", "review"]
    assert sorted(Event.merges().values_list("ticket__number", flat=True)) == tickets

    world.owner(reverts.revert, tickets[1], "")
    world.reaches(tickets[1], "backlog")
    assert landed(world) == [tickets[0], tickets[2]]


@pytest.mark.hosts("local")
@pytest.mark.parametrize(("method", "commits", "merges"), [("rebase", 3, 0), ("squash", 3, 0), ("merge", 6, 3)])
def test_each_merge_method_leaves_its_history(world, approved, method, commits, merges):
    tickets = approved(2, merge_method=method)
    all_merge(world, tickets)
    assert world.site.git("rev-list", "--count", "main") == str(commits)
    assert world.site.git("rev-list", "--count", "--merges", "main") == str(merges)
    assert [world.pull(n).state for n in tickets] == ["merged", "merged"]


@pytest.mark.hosts("gitea")
def test_gitea_shows_the_riders_as_merged_where_it_allows_that(world, approved):
    world.site.api("PATCH", "", {"has_pull_requests": True, "allow_manual_merge": True})
    tickets = approved(2)
    all_merge(world, tickets)
    assert [world.pull(n).state for n in tickets] == ["merged", "merged"]


@pytest.mark.hosts("local")
def test_a_train_is_no_longer_than_the_setting_and_a_lone_change_takes_the_plain_path(world, approved):
    tickets = approved(merge_train=2)
    all_merge(world, tickets)
    assert riders(world) == [[1, 2]] and "Brought up to date" in world.events(3)


def clashing(other):
    return [does(f"{FEATURE}; echo '[ ! -e src/f{other}.sh ]' > tests/test_only$n.sh"), asks("Which one?")]


@pytest.mark.hosts("local", "github")
@pytest.mark.postgresql
def test_a_red_train_costs_one_change_a_repair(world, approved):
    *good, bad, last = approved(scripts=[[does()], [does()], clashing(1), [does()]])
    all_merge(world, [*good, last])
    world.reaches(bad, "blocked")

    assert riders(world) == [[1, 2, 3, 4], [1, 2, 3], [1, 2], [1]] and landed(world) == [1, 2, 4]
    assert "FAILED tests/test_only3" in world.prompts("develop", bad)[1]
    assert [world.ticket(n).review_rounds_used for n in (1, 2, 3, 4)] == [0, 0, 1, 0]
    assert sorted(world.site.branches()) == ["feat/3", "main"]


@pytest.mark.hosts("github")
def test_trains_that_fail_for_being_trains_cost_no_repair_and_are_given_up(world, approved):
    tickets = approved(scripts=[[does()]] * 4)
    world.ci_runs = lambda branch: "train" not in branch

    def refuse_trains():
        for train in trains(world).filter(state="open"):
            world.site.set_status(train.head, "ci/build", "failure", "bad branch name")
        return landed(world) == tickets

    world.until(refuse_trains)
    assert [world.roles(n) for n in tickets] == [["develop", "review"]] * 4
    assert len(troubles()) == 1 and "trains keep failing" in troubles()[0]


@pytest.mark.hosts("local")
def test_changes_to_the_same_line_are_each_repaired_once(world, approved):
    adds_its_line = f"{FEATURE}; touch CHANGES; (grep '^f' CHANGES; echo f$n) | sort -u > new; mv new CHANGES"
    tickets = approved(scripts=[*[[does(adds_its_line)]] * 3, [does()]])
    world.set(merge="auto")
    world.until(lambda: "It conflicts with #" in world.ticket(3).reason)
    all_merge(world, tickets)

    assert riders(world)[0] == [1, 4]
    assert [world.ticket(n).conflict_fixes_used for n in tickets] == [0, 1, 1, 0]
    assert world.site.git("show", "main:CHANGES").split() == ["f1", "f2", "f3"]


@pytest.mark.hosts("local")
def test_a_conflict_waits_for_no_change_that_is_blocked(world, approved):
    writes = does(f"{FEATURE}; echo f$n > CHANGES")
    approved(scripts=[[writes], [writes, asks("How?")], [writes]])
    world.reaches(2, "blocked")
    world.until(lambda: world.ticket(3).conflict_fixes_used == 1)


INTERRUPTIONS = {
    "cancel": lambda world, n: world.owner(actions.cancel, n),
    "closed issue": lambda world, n: world.site.close(n),
    "closed pull request": lambda world, n: world.site.close_pull(world.pull(n).number),
    "hold": lambda world, n: world.site.label(n, "hold"),
    "comment": lambda world, n: world.site.comment(n, "Wait, this is wrong."),
    "edit": lambda world, n: world.site.edit(n, "Goal: something else."),
    "push": lambda world, n: world.site.push(f"feat/{n}", {"src/more": "x"}),
}


@pytest.mark.hosts("local")
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_rider_that_goes_stale_at_the_last_moment_stays_behind(world, approved, interruption):
    first, stale, last = approved()
    _, job = about_to_land(world)
    INTERRUPTIONS[interruption](world, stale)
    runner.run(job.pk)
    assert landed(world) == []
    all_merge(world, [first, last])
    assert riders(world) == [[first, stale, last], [first, last]] and landed(world) == [first, last]


@pytest.mark.hosts("github")
def test_a_cancel_replaces_the_train_without_waiting_for_its_ci(world, approved):
    approved()
    in_ci(world)
    world.owner(actions.cancel, 1)
    world.until(lambda: riders(world) == [[1, 2, 3], [2, 3]])


@pytest.mark.hosts("local")
def test_a_base_that_has_moved_gets_a_new_train(world, approved):
    tickets = approved(2)
    _, job = about_to_land(world)
    moved = world.site.push("main", {"NEWS": "x"})
    runner.run(job.pk)
    all_merge(world, tickets)
    assert [(train.state, train.fork == moved) for train in trains(world)] == [("closed", False), ("merged", True)]


@pytest.mark.hosts("local")
def test_a_push_to_the_train_never_lands_and_is_kept(world, approved):
    tickets = approved(2)
    world.set(merge="auto")
    train, job = about_to_land(world)
    world.site.push(train.branch, {"src/unreviewed": "x"})
    runner.run(job.pk)
    all_merge(world, tickets)
    assert "src/unreviewed" not in world.site.files() and "src/unreviewed" in world.site.files(train.branch)


@pytest.mark.hosts("github")
def test_a_comment_on_the_train_stops_its_riders_until_the_owner_has_seen_it(world, approved):
    tickets = approved(2)
    train, job = about_to_land(world)
    world.site.comment_on_pull(train.number, "Not before Monday.", user="colleague")
    runner.run(job.pk)
    world.owner(actions.cancel, tickets[0])
    world.idle(8)
    assert landed(world) == [] and "Not before Monday" in Ticket.objects.get(kind="train").reason

    actions.approve(Ticket.objects.get(kind="train"), "owner")
    all_merge(world, tickets[1:])


@pytest.mark.hosts("github")
@pytest.mark.parametrize(
    "stop",
    [
        lambda world, train: talk.tell(train.ticket, "Not before Monday.", "owner"),
        lambda world, train: world.site.request_changes(train.number, "Not before Monday."),
    ],
    ids=["message", "request for changes"],
)
def test_a_train_that_a_person_stops_lands_once_it_is_approved(world, approved, stop):
    tickets = approved(2)
    train, job = about_to_land(world)
    stop(world, train)
    runner.run(job.pk)
    world.idle(8)
    stopped = Ticket.objects.get(kind="train")
    assert landed(world) == [] and stopped.status == "awaiting_approval" and "send it back" not in stopped.reason
    assert world.ticket(1).reason == f"In the merge train, {stopped.name}, which waits for a person."

    actions.approve(stopped, "owner")
    all_merge(world, tickets)


@pytest.mark.hosts("local")
def test_an_uncommitted_file_in_the_way_is_told_once_and_suspends_no_trains(world, approved):
    first, held = approved(2)
    (world.site.folder / f"src/f{held}.sh").write_text("mine")
    world.reaches(first, "merged")
    world.until(troubles)
    assert len(troubles()) == 1 and f"src/f{held}.sh" in troubles()[0] and Project.objects.get().train_size == 8


@pytest.mark.hosts("github")
def test_a_red_train_is_explained_on_the_host_the_board_and_its_riders(world, approved, owner):
    approved(2)
    red = in_ci(world)
    world.site.set_status(red.head, "ci/build", "failure")
    world.until(lambda: len(riders(world)) > 1 and not HostWrite.objects.exists())
    assert "CI is red" in world.site.bot_comments(red.number, on_pull=True)[-1]
    assert "A train was red" in owner.get("/board/").text
    assert f"Its merge train, {red.ticket.name}, is red" in world.events(2)


@pytest.mark.hosts("github")
def test_a_comment_on_the_train_outlasts_its_turning_red(world, approved):
    approved(2)
    train = in_ci(world)
    world.site.comment_on_pull(train.number, "Not before Monday.", user="colleague")
    world.site.set_status(train.head, "ci/build", "failure")
    world.idle(10)
    assert riders(world) == [[1, 2]] and "Not before Monday" in Ticket.objects.get(kind="train").reason

    actions.approve(Ticket.objects.get(kind="train"), "owner")
    world.until(lambda: len(riders(world)) > 1)


@pytest.mark.hosts("github")
def test_a_base_that_moves_while_the_riders_are_checked_stops_the_merge(world, approved, monkeypatch):
    approved(2)
    _, job = about_to_land(world)
    push = cache(lambda: world.site.push("main", {"NEWS": "x"}))
    monkeypatch.setattr(type(world.site.host()), "waits_for_person", lambda host, number: push() and "")
    runner.run(job.pk)
    assert "NEWS" in world.site.files() and landed(world) == []


@pytest.mark.hosts("local")
def test_a_train_is_built_again_for_new_commit_settings_and_spares_a_persons_branch(world, approved):
    tickets = approved(2)
    world.site.push("feat/forge-train-docs", {"NOTES": "mine"})
    world.until(trains(world).first)
    world.set(sign_off="on")
    all_merge(world, tickets)
    assert world.site.git("log", "main").count("Signed-off-by") == 2
    assert world.site.branches() == ["feat/forge-train-docs", "main"]


@pytest.mark.hosts("github")
def test_a_train_whose_ci_hangs_is_given_up_aloud(world, approved):
    tickets = approved(2, ci_timeout_seconds=10, ci_waits=1)
    world.site.set_status(in_ci(world).head, "ci/build", "pending")
    all_merge(world, tickets)
    assert len(trains(world)) == 1 and "A merge train was given up" in troubles()[0]


@pytest.mark.hosts("local")
def test_a_departure_that_keeps_failing_gives_way_to_serial_merges(world, approved, monkeypatch):
    tickets = approved(2)
    monkeypatch.setattr(Departure, "run", lambda departure: 1 / 0)
    world.until(lambda: StepRequest.objects.exclude(error="").update(failures=8))
    all_merge(world, tickets)
    assert "ZeroDivisionError" in troubles()[0]


@pytest.mark.hosts("local")
def test_the_fix_of_a_red_base_waits_for_no_change_that_it_conflicts_with(world, approved):
    writes = does(f"{FEATURE}; echo f$n > CHANGES")
    approved(scripts=[[writes]] * 3)
    world.reaches(2, "awaiting_approval")
    world.until(lambda: "It conflicts with #2" in world.ticket(3).reason)
    Ticket.objects.filter(number=3).update(fixes_base=True)
    world.until(lambda: world.ticket(3).conflict_fixes_used == 1)


@pytest.mark.hosts("github")
def test_the_riders_of_a_train_that_a_person_closes_merge_one_by_one(world, approved):
    tickets = approved(2)
    world.site.close_pull(in_ci(world).number)
    all_merge(world, tickets)
    assert len(trains(world)) == 1 and world.site.branches() == ["main"]


@pytest.mark.hosts("github")
def test_a_train_that_a_person_merges_finishes_its_riders(world, approved):
    tickets = approved(2)
    world.site.merge_by_hand(in_ci(world).number)
    all_merge(world, tickets)
    assert landed(world) == tickets and len(trains(world)) == 1


@pytest.mark.hosts("github")
@pytest.mark.parametrize("path", [r"/pulls$", r"/merge$"])
def test_a_lost_reply_leaves_nothing_behind(world, approved, path):
    tickets = approved(2)
    world.site.proxy.lose_reply("PUT" if "merge" in path else "POST", path)
    all_merge(world, tickets)
    assert not world.site.proxy.faults and len(trains(world)) == 1 and Event.merges().count() == 2
    assert world.site.branches() == ["main"] and "open" not in [pull.state for pull in world.site.pulls()]


@pytest.mark.hosts("local")
def test_a_change_that_has_merged_unseen_as_a_train_forms_counts_as_merged(world, approved):
    tickets = approved(2)
    job = world.until(lambda: scheduler.tick() or Job.objects.filter(step=Step.TRAIN).first())
    git(world.site.folder, "merge", "-q", "--ff-only", f"feat/{tickets[0]}")
    runner.run(job.pk)
    runner.run(world.until_due(Step.UPDATE, tickets[0]).pk)
    assert world.ticket(tickets[0]).status == "merged"
    all_merge(world, tickets)
    assert landed(world) == tickets


@pytest.mark.hosts("github")
def test_a_push_that_comes_as_the_train_lands_stays_on_its_branch(world, approved, monkeypatch):
    tickets = approved(2)
    _, job = about_to_land(world)
    host = type(world.site.host())
    merge = host.merge

    def merge_and_fail(*args):
        merge(*args)
        world.site.push("feat/1", {"src/late": "x"})
        raise Unavailable("The reply was lost.")

    with monkeypatch.context() as patch:
        patch.setattr(host, "merge", merge_and_fail)
        runner.run(job.pk)
    all_merge(world, tickets)
    assert "src/late" not in world.site.files() and "src/late" in world.site.files("feat/1")


@pytest.mark.hosts("github")
def test_a_red_base_holds_the_train_and_costs_its_riders_nothing(world, approved):
    tickets = approved(2)
    world.site.push("main", {"src/ci-only-fault": "x"})
    world.until(lambda: "which is red" in world.ticket(1).reason)
    world.idle(8)
    world.site.push("main", {"src/ci-only-fault": None})
    for n in tickets:
        world.reaches(n, "merged")
    assert riders(world) == [tickets, tickets] and [world.roles(n) for n in tickets] == [["develop", "review"]] * 2


def only_squash(world):
    on_github = {"allow_rebase_merge": False, "allow_merge_commit": False}
    world.site.fake.settings |= on_github if world.site.kind == "github" else {"squash_option": "always"}


OBSTACLES = {
    "only allows squashing": only_squash,
    "queue of its own": lambda world: world.site.require_queue(),
    "requires an approval": lambda world: world.site.protect(approvals=1),
}


@pytest.mark.hosts("github", "gitlab")
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_where_no_train_can_work_the_owner_is_told_once(world, approved, obstacle):
    approved(2, merge_method="squash")
    OBSTACLES[obstacle](world)
    world.until(lambda: world.ticket(1).pulls.get().merged_onto)
    Project.objects.update(no_trains_until=None)
    world.idle(10)
    assert not trains(world) and len([text for text in troubles() if "one change at a time" in text]) == 1
    assert obstacle in troubles()[-1]


@pytest.mark.hosts("gitea")
def test_required_approvals_on_gitea_rule_trains_out(world, approved):
    world.site.protect(approvals=1)
    approved(2)
    world.until(troubles)
    assert "requires an approval" in troubles()[0] and not trains(world)


@pytest.mark.hosts("github")
def test_a_train_for_which_no_ci_starts_is_given_up(world, approved, owner, capsys):
    tickets = approved(2, no_checks_seconds=20)
    in_ci(world)
    all_merge(world, tickets)
    assert len(trains(world)) == 1 and "no check starts" in troubles()[0]
    call_command("status")
    printed = capsys.readouterr().out
    assert troubles()[0] in printed and "a train of" not in printed and "no check starts" in owner.get("/board/").text


@pytest.mark.hosts("github")
def test_a_change_that_the_host_may_hold_back_does_not_ride(world, approved):
    world.site.protect()
    first, discussed, last = approved()
    world.site.review(world.pull(discussed).number, "", user="outsider", line_comments=[("src/f2.sh", 1, "Why?")])
    all_merge(world, [first, last])
    assert riders(world) == [[first, last]]


@pytest.mark.hosts("github")
def test_a_ticket_that_only_waits_its_turn_gives_its_worktree_to_another(world):
    world.start(merge_train=8)
    Worker.objects.update(slots=2)
    world.ci_runs = lambda branch: False
    tickets = [world.issue(), world.issue()]
    world.until(lambda: world.project.pulls.count() == 2)
    actions.pause(None, "owner")
    world.ci_runs = lambda branch: "train" not in branch
    world.idle(10)
    actions.resume(None, "owner")
    in_ci(world)
    world.idle(5)
    assert all(world.ticket(n).slot for n in tickets)

    world.reaches(world.issue(), "in_review")
    assert sorted(bool(world.ticket(n).slot) for n in tickets) == [False, True]


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_the_board_shows_the_train_and_afterwards_only_its_riders(world, approved, owner):
    tickets = approved(2)
    train = in_ci(world)
    world.idle(2)
    assert "<strong>#1, #2</strong>" in owner.get("/board/").text
    assert world.ticket(1).reason == f"In the merge train, {train.ticket.name}."
    assert world.ticket(1).get_absolute_url() in owner.get(train.ticket.get_absolute_url()).text
    assert train.ticket.get_absolute_url() in owner.get(world.ticket(1).get_absolute_url()).text
    assert "a train of" in owner.get("/board/?q=train").text
    with pytest.raises(Refused, match="is a merge train"):
        actions.mark_as_fix(train.ticket, "owner")

    world.ci_runs = lambda branch: True
    all_merge(world, tickets)
    assert all("a train of" not in owner.get(page).text for page in ("/", "/board/", "/activity/"))


@pytest.mark.hosts("github")
@pytest.mark.parametrize(("answer", "size"), [({"accept": ""}, 8), ({}, 1)])
def test_half_an_hour_in_the_queue_brings_the_offer_once(world, approved, owner, answer, size):
    tickets = approved(merge_train=1, ci_timeout_seconds=9000, no_checks_seconds=9000)
    world.ci_runs = lambda branch: False
    world.until(lambda: "behind #2" in world.ticket(3).reason)
    assert "Use merge trains" not in owner.get("/").text
    world.wait(1900)
    world.ci_runs = lambda branch: True
    all_merge(world, tickets)
    assert "Use merge trains" in owner.get("/").text

    owner.post("/settings/projects/app/train-offer/", answer)
    owner.post("/settings/projects/app/train-offer/", {"accept": "from a stale page"})
    assert Project.objects.get().merge_train == size and "Use merge trains" not in owner.get("/").text
