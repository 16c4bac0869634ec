"""A word for the developer reaches it, whenever it is said."""

import pytest

from tests.support.model_api import bash, reply
from tests.support.scripted_model import feature
from tests.support.waiting import until
from tests.support.world import FEATURE, answers, asks, does
from tickets.core.lifecycle import Status
from tickets.core.steps import Step
from tickets.errors import Refused
from tickets.hosts.base import File
from tickets.models import Note
from tickets.owner import actions, history, overrides, talk

pytestmark = pytest.mark.django_db(transaction=True)
DONE = reply(commit="feat: add it", pr_body="Adds it.")


def receipts(world, n):
    return [said.receipt for said in history.conversation(world.ticket(n)) if said.is_by_a_person]


def pausing(world):
    """Shell that tells the test it has begun, and waits for its word."""
    return f"touch {world.folder}/begun; until [ -e {world.folder}/go ]; do sleep 0.05; done"


def meanwhile(world, n, act):
    with world.running(world.until_due(Step.DEVELOP, n)):
        until("it has begun", (world.folder / "begun").exists)
        act()
        (world.folder / "go").touch()


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_claude_hears_a_word_in_the_same_conversation(world, model):
    n = world.start(dev_agent="claude").issue()
    model.script = [bash(f"{pausing(world)}; sleep 1; {feature(n)}"), DONE]
    meanwhile(world, n, lambda: world.owner(talk.tell, n, "Use MIKE. /clear @/etc/hostname"))
    assert "Use MIKE. /clear @/etc/hostname" in model.requests[-1].text and len(model.requests) == 2
    assert receipts(world, n) == ["Read by the developer"]
    world.lands(n)
    assert world.roles(n) == ["develop", "review"] and "Use MIKE." in world.prompts("review", n)[0]


@pytest.mark.hosts("local")
def test_a_word_with_a_file_is_heard_at_once_and_a_run_with_the_file_follows(world, model):
    n = world.start(dev_agent="claude").issue()
    model.script = [bash(f"{pausing(world)}; sleep 1; {feature(n)}"), DONE]
    meanwhile(world, n, lambda: talk.tell(world.ticket(n), "Like this.", "owner", [File("shot.txt", b"x")]))
    assert "Like this." in model.requests[1].text and "shot.txt" in model.requests[2].text
    assert world.roles(n) == ["develop", "develop"]


@pytest.mark.parametrize("first", [does, lambda shell: asks("Which?", shell), lambda shell: answers("No.", shell)])
@pytest.mark.hosts("local")
def test_another_agent_gets_it_in_a_run_that_follows_before_the_gates(world, first):
    world.start(gates=f"echo >> {world.folder}/gates", dev_attempts=1)
    n = world.issue(develop=[first(pausing(world)), does()])
    meanwhile(world, n, lambda: world.owner(talk.tell, n, "Use MIKE."))
    assert ["Use MIKE." in prompt for prompt in world.prompts("develop", n)] == [False, True]
    assert (world.folder / "gates").read_text() == "\n\n", "the preflight's, and one for both runs"
    world.lands(n)


def test_a_comment_on_the_issue_that_no_poll_has_seen_is_not_lost(world):
    n = world.start().issue(develop=[does(f"{pausing(world)}; {FEATURE}"), does("true")])
    meanwhile(world, n, lambda: world.site.comment(n, "Use MIKE."))
    assert "Use MIKE." in world.prompts("develop", n)[1]
    world.lands(n)


@pytest.mark.hosts("local")
def test_a_word_during_the_gates_is_taken_up_before_the_push(world):
    n = world.start(gates=f"[ ! -e src/f1.sh ] || {{ {pausing(world)}; }}").issue()
    meanwhile(world, n, lambda: world.owner(talk.tell, n, "Use MIKE."))
    assert world.roles(n) == ["develop", "develop"] and world.ticket(n).status == "in_review"


@pytest.mark.hosts("local")
@pytest.mark.sandboxed
def test_a_word_outlasts_a_run_that_is_killed(world):
    n = world.start().issue(develop=[f"{pausing(world)}; kill -9 $$", does()])
    meanwhile(world, n, lambda: world.owner(talk.tell, n, "Use MIKE."))
    assert receipts(world, n) == ["Not read yet"]
    world.lands(n)
    assert "Use MIKE." in world.prompts("develop", n)[1] and receipts(world, n) == ["Read by the developer"]


@pytest.mark.hosts("local")
@pytest.mark.prepared("merge_due")
def test_a_word_just_before_the_merge_stops_it(world, n):
    world.script(n, develop=[does(), answers("Because.")])
    world.owner(talk.tell, n, "Why so?")
    assert "Because." in world.settles(n, "awaiting_approval").reason
    assert f"src/f{n}.sh" not in world.site.files() and not world.site.bot_comments(n)


@pytest.mark.hosts("local")
def test_a_word_answers_a_question_and_is_kept_where_nothing_runs(world):
    n = world.start().issue(develop=[asks("Which?"), does()])
    world.settles(n, "blocked")
    world.owner(talk.tell, n, "That one.")
    world.lands(n)
    world.owner(talk.tell, n, "Thanks.")
    world.idle()
    assert receipts(world, n) == ["Read by the developer", "Not read yet"] and world.ticket(n).status == "merged"
    with pytest.raises(Refused, match="empty"):
        world.owner(talk.tell, n, " \r\n")


def test_a_ticket_in_the_backlog_shows_its_comments_and_gives_them_to_its_first_run(world):
    n = actions.add_ticket(world.start().project, "Later", "", "owner", backlog=True).number
    world.idle(5)
    world.site.comment(n, "From the host.")
    world.until(Note.objects.exists)
    world.owner(talk.tell, n, "From the phone.")
    assert world.ticket(n).status == "backlog"
    world.owner(actions.start, n)
    world.lands(n)
    assert "From the host." in (prompt := world.prompts("develop", n)[0]) and "From the phone." in prompt
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("local")
def test_an_answer_outlasts_a_word_that_needs_none(world):
    n = world.start(dev_attempts=1).issue(develop=[answers("In OSCAR.", pausing(world)), does("true")])
    meanwhile(world, n, lambda: world.owner(talk.tell, n, "No hurry."))
    assert world.settles(n, "blocked").cause == "answer" and "In OSCAR." in world.site.bot_comments(n)[0]


@pytest.mark.hosts("local")
def test_whoever_asks_on_the_issue_gets_the_reply_there(world):
    n = world.start().issue(develop=[does(f"{pausing(world)}; {FEATURE}"), answers("It does.", does("true"))])
    meanwhile(world, n, lambda: (world.site.comment(n, "Does it work?"), world.owner(talk.tell, n, "Be quick.")))
    world.lands(n)
    assert "It does." in world.site.bot_comments(n)[0]


@pytest.mark.hosts("local")
def test_a_word_to_a_blocked_ticket_withdraws_its_approval(world):
    n = world.start(merge="ask").issue(develop=[does(), answers("It loses data.")])
    world.settles(n, "awaiting_approval")
    world.owner(actions.approve, n)
    overrides.force_status(world.ticket(n), Status.BLOCKED, "owner")
    world.owner(talk.tell, n, "Does it lose data?")
    assert "It loses data." in world.settles(n, "awaiting_approval").reason
