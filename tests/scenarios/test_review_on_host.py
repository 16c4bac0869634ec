"""People review and approve on the host, and Forge replies there."""

import time

import pytest

from tests.support.world import APPROVE, answers, does, rejects
from tickets.errors import Refused
from tickets.models import HostWrite
from tickets.owner import actions, talk

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs("reviews")]
CHANGES = answers("Added NOVEMBER.", does("echo '# why' >> src/f$n.sh"))


def asked(world, *later_runs, **settings):
    n = world.start(**{"merge": "ask", **settings}).issue(develop=[does(), *later_runs])
    world.settles(n, "awaiting_approval")
    return n, world.pull(n).number


def has_replied(world, n, runs=2):
    world.until(lambda: len(world.prompts("develop", n)) == runs)
    return world.settles(n, "awaiting_approval")


def all_words(world, pull):
    return [comment.body for comment in world.site.host().discussion(pull)]


def test_an_inline_comment_is_answered_once_in_its_thread_and_then_needs_approval(world):
    n, pull = asked(world, CHANGES)
    world.site.review(pull, "One thing.", line_comments=[(f"src/f{n}.sh", 1, "Say why here.")])
    world.until(world.ticket(n).notes.exists)
    with pytest.raises(Refused, match="yet to reply"):
        world.owner(actions.approve, n)
    world.set(merge="auto")
    assert "comments by colleague" in has_replied(world, n).reason
    assert f'on="src/f{n}.sh:1">\nSay why here.' in world.prompts("develop", n)[1]
    ((question, answer),) = world.site.threads(pull)
    assert question == "Say why here." and "NOVEMBER" in answer and "NOVEMBER" not in world.prompts("review", n)[1]

    world.idle(30)
    assert str(all_words(world, pull)).count("NOVEMBER") == 1
    assert world.roles(n) == ["develop", "review"] * 2 and not world.ticket(n).review_rounds_used
    world.owner(actions.approve, n)
    world.lands(n)


def test_comments_in_a_row_make_one_run_and_one_reply(world):
    n, pull = asked(world, answers("Both are fine."))
    world.site.review(pull, "", line_comments=[(f"src/f{n}.sh", 1, "First?")])
    world.until(world.ticket(n).notes.exists)
    world.site.review(pull, "", user="owner", line_comments=[(f"tests/test_f{n}.sh", 1, "Second?")])
    assert "Both are fine." in has_replied(world, n).reason
    assert "Second?" in world.prompts("develop", n)[1] and world.roles(n) == ["develop", "review", "develop"]
    assert ["Both are fine." in text for text in world.site.bot_comments(pull, on_pull=True)] == [False, True]


@pytest.mark.parametrize("how", ["a review", "a mention", "its login", "the issue"])
def test_what_calls_the_developer(world, how):
    n, pull = asked(world, answers("Because."))
    world.site.comment_on_pull(pull, "@forge why?", user="outsider")
    world.site.comment_on_pull(pull, "Ask `@forge`, or @forgery.")
    world.site.approve(pull, body="Fine by me.")
    world.idle(15)
    assert world.roles(n) == ["develop", "review"]
    {
        "a review": lambda: world.site.review(pull, "Why?"),
        "a mention": lambda: world.site.comment_on_pull(pull, "Why, @Forge?"),
        "its login": lambda: world.site.comment_on_pull(pull, "@bot why?"),
        "the issue": lambda: world.site.comment(n, "@forge why?"),
    }[how]()
    has_replied(world, n)
    where = world.site.bot_comments(n) if how == "the issue" else world.site.bot_comments(pull, on_pull=True)
    assert "Because." in where[-1]


def test_with_the_owners_own_token_it_neither_answers_itself_nor_submits_their_draft(world):
    n, pull = asked(world, answers("Ask @forge or @bot again."))
    world.site.review(pull, "", user="bot", line_comments=[(f"src/f{n}.sh", 1, "Why?")])
    world.site.start_review(pull, "Half", user="bot", line_comments=[(f"src/f{n}.sh", 1, "UNFINISHED")])
    has_replied(world, n)
    world.idle(30)
    words = str(all_words(world, pull))
    assert words.count("again.") == 1 and "UNFINISHED" not in words and len(world.prompts("develop", n)) == 2


def test_a_reply_whose_delivery_is_repeated_is_posted_once(world, monkeypatch):
    n, pull = asked(world, answers("Because."))
    delete = HostWrite.delete
    monkeypatch.setattr(HostWrite, "delete", lambda write: write.tries > 1 and delete(write))
    world.site.review(pull, "", line_comments=[(f"src/f{n}.sh", 1, "Why?")])
    has_replied(world, n)
    assert str(all_words(world, pull)).count("Because.") == 1


@pytest.mark.hosts("gitea")
def test_a_talk_stays_within_the_budget(world):
    n, pull = asked(world, ticket_runs=2)
    world.site.review(pull, "Why?")
    assert world.settles(n, "blocked").cause == "spend"
    world.idle(30)
    assert world.roles(n) == ["develop", "review"]


def test_the_verdict_is_one_comment_that_is_kept_up_to_date(world):
    n = world.start(merge="ask").issue(develop=[does(), CHANGES], review=[rejects("Zero is not handled"), APPROVE])
    world.settles(n, "awaiting_approval")
    (verdict,) = [text for text in world.site.bot_comments(world.pull(n).number, on_pull=True) if "reviewer" in text]
    assert f"**Approved** by Forge's reviewer, on {world.pull(n).head[:8]}" in verdict
    assert verdict.index("Earlier") < verdict.index("Zero is not handled")


def test_an_approvers_approval_is_the_owners_and_anybody_elses_is_shown(world, owner):
    n, pull = asked(world, approvers="@Owner")
    world.site.approve(pull)
    world.until(lambda: world.ticket(n).open_pull().other_approvers)
    assert "colleague approved it on the host" in (card := owner.get("/").text) and "<code>approvers</code>" in card
    world.site.approve(pull, user="owner", body="Fine. Thanks, @forge!")
    world.lands(n)
    assert world.ticket(n).events.get(text__startswith="Approved").actor == "owner"


def test_an_approval_of_older_content_does_not_count(world):
    n, pull = asked(world, approvers="colleague")
    world.site.approve(pull)
    world.site.push(f"feat/{n}", {"src/more": "x"})
    world.until(lambda: len(world.prompts("review", n)) == 2)
    world.idle(20)
    assert world.ticket(n).status == "awaiting_approval"


def test_an_approval_does_not_cover_a_comment_that_follows_it(world):
    n, pull = asked(world, approvers="colleague")
    world.site.approve(pull)
    world.site.comment_on_pull(pull, "No, wait.", user="colleague")
    world.idle(20)
    assert world.ticket(n).status == "awaiting_approval" and "colleague has commented since" in world.events(n)
    time.sleep(1)  # a host's times are in whole seconds
    world.site.approve(pull)
    world.lands(n)


@pytest.mark.parametrize("action", [actions.reject, talk.tell])
@pytest.mark.hosts("gitea")
def test_an_approval_that_was_not_read_does_not_outlast_the_owners_word(world, action):
    n, pull = asked(world, answers("It is right.", does("true")), approvers="colleague")
    world.site.approve(pull)
    world.owner(action, n, "This is wrong.")
    has_replied(world, n)
    world.idle(20)
    assert world.ticket(n).status == "awaiting_approval"


@pytest.mark.hosts("github")
def test_an_approval_that_is_dismissed_before_the_merge_is_withdrawn(world):
    world.ci_runs = lambda branch: False
    n = world.start(merge="ask", approvers="colleague").issue()
    world.reaches(n, "in_review")
    world.site.approve(pull := world.pull(n).number)
    world.until(lambda: world.ticket(n).open_pull().approved_content, steps=100)
    world.site.fake.dismiss_approvals(world.site.fake.pull(pull))
    world.ci_runs = lambda branch: True
    world.idle(40)
    assert world.ticket(n).status == "awaiting_approval" and "no longer stands" in world.events(n)


@pytest.mark.hosts("github")
@pytest.mark.parametrize("by_the_update", [False, True])
def test_only_a_dismissal_by_forges_own_update_leaves_the_approval(world, by_the_update):
    n, pull = asked(world, approvers="colleague")
    world.site.fake.dismisses_approvals = by_the_update
    world.site.push("main", {"src/other": "x"})
    world.ci_runs = lambda branch: branch == "main"
    world.site.approve(pull)
    world.until(lambda: "Brought up to date" in world.events(n))
    world.idle(4)
    world.site.fake.dismiss_approvals(world.site.fake.pull(pull))
    world.ci_runs = lambda branch: True
    world.idle(20)
    assert world.ticket(n).status == ("merged" if by_the_update else "awaiting_approval")


@pytest.mark.hosts("github")
def test_an_approval_that_is_read_after_an_edit_must_be_given_again(world):
    n, pull = asked(world, approvers="colleague")
    world.site.approve(pull)
    world.site.edit(n, "Goal: something else.")
    world.idle(25)
    assert world.ticket(n).status == "awaiting_approval"
    world.site.approve(pull)
    world.lands(n)


@pytest.mark.hosts("github")
def test_an_approval_that_is_read_along_with_the_lack_of_ci_does_not_count(world):
    world.ci_runs = lambda branch: False
    world.reaches(n := world.start(merge="ask", approvers="colleague").issue(), "in_review")
    world.idle(4)
    world.site.approve(pull := world.pull(n).number)
    world.wait(1500)
    world.settles(n, "awaiting_approval")
    assert "Approve it again" in str(world.site.bot_comments(pull, on_pull=True))


@pytest.mark.hosts("github")
def test_a_mended_typo_gets_no_second_reply_and_the_issue_is_told_where_the_reply_is(world):
    n, pull = asked(world, answers("Because."))
    world.site.comment(n, "@forge waht for?")
    world.site.comment_on_pull(pull, "@forge why?")
    has_replied(world, n)
    world.site.edit_comment(n, "@forge waht for?", "@forge what for?")
    world.idle(20)
    assert len(world.prompts("develop", n)) == 2 and "replied on its pull request" in world.site.bot_comments(n)[0]
