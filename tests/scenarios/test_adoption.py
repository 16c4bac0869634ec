"""A person hands Forge their own pull request."""

import pytest

from tests.forgeweb.pages.forms import form_on
from tests.support.sites import READY
from tests.support.world import APPROVE, answers, does, rejects
from tickets.errors import Refused
from tickets.owner import actions, talk

pytestmark = pytest.mark.django_db(transaction=True)
MINE = {"src/mine.sh": "echo mine\n"}
needs_reviews = pytest.mark.needs("reviews")


def opened(world, files=MINE, title="feat: put orders on hold", body="", user="owner", **scripts):
    head = world.site.push("mine", files, title)
    return world.script(world.site.open_pull("mine", title, body, user=user), **scripts), head


def ticket(world, number):
    return world.project.tickets.exclude(kind="issue").filter(number=number).first()


def reaches(world, number, status):
    def is_settled():
        found = ticket(world, number)
        return found and found.status == status and not (found.writes.exists() or found.jobs.exists()) and found

    return world.until(is_settled)


def is_only_added_to(world, head):
    return "mine" in world.site.branches() and world.site.git("merge-base", head, "refs/heads/mine") == head


@needs_reviews
@pytest.mark.postgresql
def test_a_labelled_pull_request_is_repaired_reviewed_and_merged(world):
    world.start()
    issue = world.site.issue("Orders", "It must say LIMA.")
    repairs = [does("rm src/ci-only-fault", "fix: drop the fault"), does("touch src/more", "fix: add more")]
    number, head = opened(
        world,
        MINE | {"src/ci-only-fault": ""},
        body=f"For #{issue}",
        develop=repairs,
        review=[rejects("More"), APPROVE],
    )
    world.site.label_pull(number, READY)
    reaches(world, number, "merged")

    assert {"src/mine.sh", "src/more"} <= set(world.site.files()) and "src/ci-only-fault" not in world.site.files()
    assert is_only_added_to(world, head) and "LIMA" in world.prompts("review", number)[0]
    assert world.site.git("log", "--format=%s", f"{head}..refs/heads/mine") == "fix: add more\nfix: drop the fault"
    (pull,) = world.site.pulls()
    assert (pull.title, pull.body) == ("feat: put orders on hold", f"For #{issue}")
    assert not world.site.bot_comments(issue) and not world.site.is_closed(issue)
    world.until(lambda: not world.worktree(f"pr{number}").exists())


def test_a_conflict_and_a_moved_base_only_add_commits(world):
    world.start(merge="ask")
    number, head = opened(world, develop=[does("echo both > src/mine.sh", "fix: keep both")])
    world.site.push("main", {"src/mine.sh": "echo theirs\n"})
    talk.adopt(world.project, f"#{number}", "owner")
    if not reaches(world, number, "awaiting_approval").runs.filter(role="develop"):  # its host shows no conflicts
        actions.approve(ticket(world, number), "owner")
    waiting = reaches(world, number, "awaiting_approval")
    world.site.push("main", {"src/other": "x"})
    actions.approve(waiting, "owner")
    reaches(world, number, "merged")
    assert world.site.git("show", "main:src/mine.sh") == "both" and is_only_added_to(world, head)


@pytest.mark.hosts("gitea")
def test_what_its_author_pushes_during_a_talk_is_kept(world):
    world.start(merge="ask")
    number, _ = opened(world, develop=[answers("Done.", does("touch src/asked", "fix: as asked"))])
    talk.adopt(world.project, "mine", "owner")
    reaches(world, number, "awaiting_approval")
    world.site.comment_on_pull(number, "@forge add a file")
    world.until(lambda: ticket(world, number).status == "ready")
    rewritten = world.site.push("mine", {"src/anew.sh": "echo anew\n"}, start="main", force=True)
    reaches(world, number, "awaiting_approval")
    assert is_only_added_to(world, rewritten) and "src/asked" in (files := world.site.files("mine"))
    assert "src/mine.sh" not in files and "Done." in world.site.bot_comments(number, on_pull=True)[-1]


@pytest.mark.hosts("local")
def test_a_branch_on_commits_that_left_the_base_is_left_to_its_author(world):
    start = world.start(merge="ask").site.git("rev-parse", "main")
    world.site.push("main", {"oops": "x"})
    number, head = opened(world)
    talk.adopt(world.project, str(number), "owner")
    reaches(world, number, "awaiting_approval")
    world.site.push("main", {"src/other": "x"}, start=start, force=True)
    actions.approve(ticket(world, number), "owner")
    assert "Rebase it yourself" in reaches(world, number, "blocked").reason
    assert world.site.git("rev-parse", "mine") == head

    world.site.push("mine", MINE, start="main", force=True)
    reaches(world, number, "awaiting_approval")


@needs_reviews
def test_it_is_let_go_and_left_open_by_a_cancel_or_without_its_label(world):
    number, _ = opened(world.start(merge="ask"))
    world.site.label_pull(number, READY)
    actions.cancel(reaches(world, number, "awaiting_approval"), "owner")
    world.site.comment_on_pull(number, "So that it has changed.")
    world.idle(30)
    assert ticket(world, number).status == "closed"

    world.site.unlabel_pull(number, READY)
    world.site.label_pull(number, READY)
    reaches(world, number, "awaiting_approval")
    world.site.unlabel_pull(number, READY)
    actions.approve(ticket(world, number), "owner")
    assert "was removed" in reaches(world, number, "closed").reason and world.site.pulls()[0].state == "open"


@needs_reviews
def test_review_only_gives_one_review_for_each_head_and_nothing_else(world):
    number, _ = opened(world.start(), MINE | {"src/ci-only-fault": ""}, review=[rejects("Too short"), APPROVE])
    world.site.label_pull(number, "forge:review")
    world.until(lambda: "Too short" in str(world.site.bot_comments(number, on_pull=True)))
    world.site.review(number, "@forge fix it")
    head = world.site.push("mine", {"src/ci-only-fault": None})
    world.until(lambda: "Approved" in str(world.site.bot_comments(number, on_pull=True)))
    world.idle(40)
    assert list(ticket(world, number).runs.values_list("role", flat=True)) == ["review"] * 2
    assert len(world.site.bot_comments(number, on_pull=True)) == 1
    assert [(pull.state, pull.head) for pull in world.site.pulls()] == [("open", head)]

    world.site.label_pull(number, READY)
    reaches(world, number, "awaiting_approval")


@pytest.mark.hosts("github")
@pytest.mark.parametrize("what", ["a fork", "not in trusted_users", "Point it there"])
def test_a_refusal_is_posted_once_with_its_reason(world, what):
    number, _ = opened(world.start(), user="outsider" if "trusted" in what else "owner")
    pull = world.site.fake.pull(number)
    if what == "a fork":
        pull.more["head"] = {"ref": "mine", "sha": pull.head, "repo": {"id": 99}}
    pull.base = "other" if "Point" in what else "main"
    world.site.label_pull(number, READY)
    world.idle(40)
    (comment,) = world.site.bot_comments(number, on_pull=True)
    assert what in comment and not ticket(world, number)
    with pytest.raises(Refused, match=what):
        talk.adopt(world.project, str(number), "owner")


@pytest.mark.hosts("github")
def test_a_strangers_label_and_forges_own_pull_request_are_passed_over(world):
    n = world.start(merge="ask").issue()
    world.settles(n, "awaiting_approval")
    world.site.label_pull(own := world.pull(n).number, READY)
    number, _ = opened(world)
    world.site.fake.add_label(world.site.fake.pull(number), READY, "outsider")
    world.idle(30)
    assert world.project.tickets.count() == 1 and not world.site.bot_comments(number, on_pull=True)
    with pytest.raises(Refused, match="Forge's already"):
        talk.adopt(world.project, str(own), "owner")


@pytest.mark.hosts("github")
@pytest.mark.parametrize("title", ["feat: mine (do not merge)", "HOLD feat: mine", "feat: mine [hold]"])
def test_its_authors_title_holds_it(world, title):
    number, _ = opened(world.start(), title=title)
    talk.adopt(world.project, str(number), "owner")
    world.until(lambda: "in the title" in ticket(world, number).reason)


@pytest.mark.hosts("local")
def test_a_folders_branch_is_adopted_from_the_phone(world, owner):
    head = world.start().site.push("mine", MINE, "feat: mine")
    for typed, refusal in (
        ("gone", "has no branch gone"),
        ("a b", "names no pull request"),
        ("7", "no pull request 7"),
    ):
        assert refusal in form_on(owner, "/adopt/", "Hand it to Forge")(pull=typed).text
    assert "Forge follows app PR 1" in form_on(owner, "/adopt/", "Hand it to Forge")(pull=" mine ").text
    reaches(world, 1, "merged")
    assert "src/mine.sh" in world.site.files() and is_only_added_to(world, head)


@pytest.mark.hosts("github")
@pytest.mark.parametrize("act", ["close_pull", "unlabel_pull"])
def test_nothing_is_pushed_once_its_author_has_taken_it_back(world, act):
    number, head = opened(world.start(), MINE | {"src/ci-only-fault": ""}, develop=[does("rm src/ci-only-fault")])
    talk.adopt(world.project, str(number), "owner", review_only=True)
    world.site.label_pull(number, READY)
    world.until_due("develop", number)
    world.site.close_pull(number) if act == "close_pull" else world.site.unlabel_pull(number, READY)
    reaches(world, number, "closed")
    assert len(world.site.pulls()) == 1 and world.site.git("rev-parse", "mine") == head


@pytest.mark.hosts("github")
@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_repair_that_was_given_up_does_not_come_with_a_later_one(world, is_cancelled):
    world.start(merge="ask", review_rounds=1, gate_fixes=0)
    number, _ = opened(world, develop=[does("echo false > tests/test_junk.sh"), answers("PRIVATE.")])
    talk.adopt(world.project, str(number), "owner")
    actions.reject(reaches(world, number, "awaiting_approval"), "Add a test.", "owner")
    blocked = reaches(world, number, "blocked")
    head = world.site.push("mine", {"src/more": "x"})
    if is_cancelled:
        actions.cancel(blocked, "owner")
        talk.adopt(world.project, str(number), "owner")
    talk.tell(reaches(world, number, "awaiting_approval"), "Is it any good?", "owner")
    assert "PRIVATE." in reaches(world, number, "awaiting_approval").reason
    assert world.site.git("rev-parse", "mine") == head
    assert "PRIVATE" not in str(world.site.bot_comments(number, on_pull=True))


@pytest.mark.hosts("github")
def test_a_mention_is_answered_while_it_is_blocked(world):
    scripts = [does("true"), answers("I tried nothing.")]
    number, _ = opened(world.start(review_rounds=1), MINE | {"src/ci-only-fault": ""}, develop=scripts)
    talk.adopt(world.project, str(number), "owner")
    reaches(world, number, "blocked")
    world.site.comment_on_pull(number, "@forge what did you try?")
    world.until(lambda: "I tried nothing." in str(world.site.bot_comments(number, on_pull=True)))
    assert reaches(world, number, "blocked").cause == "rounds"


@pytest.mark.hosts("github")
def test_review_only_follows_another_base_and_shows_comments(world):
    world.start().site.push("other", {"src/other": "x"})
    number, _ = opened(world)
    talk.adopt(world.project, str(number), "owner", review_only=True)
    world.idle(5)
    world.site.fake.pull(number).base = "other"
    world.site.comment_on_pull(number, "Stacked now.")
    world.until(ticket(world, number).notes.exists)
    assert ticket(world, number).status == "in_review"
