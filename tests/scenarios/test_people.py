"""A trusted person's word, label or draft stops an automatic merge."""

import pytest
from django.core.management import call_command

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.support.world import APPROVE, does, rejects
from tickets.core.lifecycle import Cause
from tickets.engine import runner
from tickets.errors import Refused
from tickets.models import Worker, locked
from tickets.owner import actions
from tickets.owner.reverts import revert
from tickets.state import transitions

pytestmark = pytest.mark.django_db(transaction=True)
WORDS = "Do NOT merge, it breaks the invoices."


def says(world, n, where, user="owner", words=WORDS):
    number = world.pull(n).number
    match where:
        case "issue":
            world.site.comment(n, words, user=user)
        case "pull":
            world.site.comment_on_pull(number, words, user=user)
        case "inline":
            world.site.review(number, "", user=user, line_comments=[(f"src/f{n}.sh", 1, words)])
        case "review":
            world.site.review(number, words, user=user)


def stops_at_the_last_moment(world, where):
    n = world.start().issue()
    job = world.until_due("merge", n)
    says(world, n, where)
    runner.run(job.pk)
    assert WORDS in world.settles(n, "awaiting_approval").reason and f"src/f{n}.sh" not in world.site.files()
    return n


@pytest.mark.parametrize("where", ["issue", "pull"])
def test_a_comment_stops_the_merge_and_is_on_the_card(world, client, where):
    n = stops_at_the_last_moment(world, where)
    client.force_login(signin.owner(), BACKEND)
    assert WORDS in client.get("/").text and WORDS in client.get(f"/t/app/{n}/").text
    world.owner(actions.approve, n)
    world.lands(n)


@pytest.mark.needs("reviews")
@pytest.mark.parametrize("where", ["inline", "review"])
def test_a_reviews_words_stop_it_and_reach_the_developer_and_later_prompts(world, where):
    n = stops_at_the_last_moment(world, where)
    world.script(n, develop=[does("echo x > src/x")])
    world.owner(actions.reject, n, "See my comment.")
    world.lands(n)
    for prompt in (*world.prompts("develop", n)[1:], world.prompts("review", n)[1]):
        assert WORDS in prompt and (f'on="src/f{n}.sh:1"' in prompt) == (where == "inline")


@pytest.mark.hosts("gitea")
def test_strangers_and_bots_stop_nothing(world):
    n = world.start(dependency_bots="renovate").issue()
    world.until_due("review", n)
    for user in ("outsider", "renovate"):
        for where in ("issue", "pull"):
            says(world, n, where, user)
    world.lands(n)
    assert WORDS not in world.prompts("review", n)[0]


@pytest.mark.hosts("local")
def test_the_reviewer_is_shown_a_comment_but_only_the_developer_settles_it(world):
    runs = [does(), does("echo x > src/x")]
    world.start()
    approved, repaired = world.issue(), world.issue(develop=runs, review=[rejects("x"), APPROVE])
    world.until_due("review", repaired)
    for n in (approved, repaired):
        says(world, n, "pull")
    world.lands(repaired)
    world.settles(approved, "awaiting_approval")
    assert WORDS in world.prompts("review", approved)[0] and WORDS in world.prompts("develop", repaired)[1]


@pytest.mark.hosts("local")
@pytest.mark.prepared("awaiting_approval")
def test_an_approval_covers_only_what_had_been_said(world, n, capsys):
    card = world.settles(n, "awaiting_approval").pulls.get().card_digest
    says(world, n, "issue", words="Looks fine.")
    world.until(lambda: "Looks fine." in world.ticket(n).reason)
    with pytest.raises(Refused, match="has commented"):
        world.owner(actions.approve, n, card=card)

    world.owner(actions.approve, n)
    world.site.edit_comment(n, "Looks fine.", WORDS)
    assert WORDS in world.reaches(n, "awaiting_approval").reason

    says(world, n, "pull", words="On second thoughts, go.")
    call_command("ticket", "approve", "app", str(n))
    assert "On second thoughts, go." in capsys.readouterr().out
    world.lands(n)


@pytest.mark.hosts("local")
@pytest.mark.prepared("merged")
def test_an_undo_covers_earlier_comments_and_stops_for_later_ones(world, n, client):
    world.site.comment(n, "This broke the printer.")
    world.owner(revert, n, "")
    world.site.comment(n, "Wait, it was the cable.")
    reason = world.settles(n, "awaiting_approval").reason
    assert "cable" in reason and "printer" not in reason

    client.force_login(signin.owner(), BACKEND)
    card = client.get(f"/t/app/{n}/").text
    assert "Approve undo" in card and "Cancel the undo" in card and "Send back" not in card


@pytest.mark.hosts("local")
def test_a_hold_label_frees_the_slot_and_the_queue(world):
    world.start()
    Worker.objects.update(slots=1)
    held, other = world.issue(), world.issue()
    job = world.until_due("merge", held)
    world.site.label(held, "Do Not Merge")
    runner.run(job.pk)
    world.lands(other)
    assert "label Do Not Merge on its issue" in world.ticket(held).reason

    world.set(hold_labels="frozen, on ice")
    world.lands(held)


@pytest.mark.needs("reviews")
@pytest.mark.prepared("merge_due")
def test_a_label_on_the_pull_request_and_a_draft_each_hold_it(world, n):
    job, number = world.until_due("merge", n), world.pull(n).number
    world.site.label_pull(number, "HOLD")
    runner.run(job.pk)
    world.until(lambda: "label HOLD on its pull request" in world.ticket(n).reason)
    world.site.set_draft(number, True)
    world.site.unlabel_pull(number, "HOLD")
    world.until(lambda: "is a draft" in world.ticket(n).reason)
    world.idle(5)
    assert world.ticket(n).status == "in_review" and not world.worktree(n).exists()

    world.site.set_draft(number, False)
    world.lands(n)


@pytest.mark.hosts("local", "gitea")
def test_the_owner_can_take_a_hold_label_off_the_issue(world):
    n = world.start(merge="ask").issue()
    world.site.label(n, "WIP")
    world.until(lambda: world.ticket(n) and "label WIP" in world.ticket(n).reason)
    world.set(merge="auto")
    call_command("ticket", "lift-hold", "app", str(n))
    world.lands(n)


@pytest.mark.hosts("gitea", "github", "gitlab")
def test_a_hold_word_that_a_person_adds_to_the_title_holds_it(world):
    n = world.start().issue(develop=[does(commit="feat: hold an order")])
    job, pull = world.until_due("merge", n), world.pull(n)
    world.site.host().retitle_pull(pull.number, f"{pull.title} (DO NOT MERGE)")
    runner.run(job.pk)
    world.until(lambda: "“do not merge” in the title" in world.ticket(n).reason)
    world.site.host().retitle_pull(pull.number, pull.title)
    world.lands(n)


@pytest.mark.hosts("local", "gitea")
@pytest.mark.prepared("awaiting_approval")
def test_comments_on_a_pull_request_that_was_closed_reach_the_next_start(world, n):
    world.script(n, develop=[does(), does("true")])
    number = world.pull(n).number
    world.site.close_pull(number)
    world.settles(n, "closed")
    world.site.comment_on_pull(number, "Do NOT merge this approach.")
    world.owner(actions.start, n)
    world.settles(n, "awaiting_approval")
    assert "Do NOT merge this approach." in world.prompts("develop", n)[-1]


@pytest.mark.hosts("github")
def test_a_card_from_before_a_change_request_approves_nothing(world):
    n = world.start(merge="ask").issue(develop=[does(), does("true", body="I disagree.")])
    seen = world.settles(n, "awaiting_approval").pulls.get()
    card = seen.card_digest
    world.site.request_changes(seen.number, "It breaks invoices.")
    world.until(lambda: "I disagree" in world.ticket(n).reason and world.ticket(n).status == "awaiting_approval")
    with pytest.raises(Refused, match="since you saw it"):
        world.owner(actions.approve, n, content=seen.content, card=card)


@pytest.mark.hosts("local")
@pytest.mark.prepared("merge_due")
def test_a_repair_does_not_settle_a_comment_that_was_put_to_the_owner(world, n):
    world.script(n, develop=[does(), does("rm tests/test_red.sh")])
    world.site.comment(n, "Do NOT merge.")
    world.settles(n, "awaiting_approval")
    world.site.push(f"feat/{n}", {"tests/test_red.sh": "false\n"})
    world.until(lambda: world.roles(n).count("develop") == 2)
    assert "Do NOT merge." in world.settles(n, "awaiting_approval").reason
    world.owner(actions.approve, n)
    world.lands(n)


@pytest.mark.hosts("local")
def test_an_answer_under_review_that_the_agent_does_not_act_on_comes_back_to_the_owner(world):
    n = world.start().issue(develop=[does(), does("true", body="The name is fine.")])
    world.until_due("merge", n)
    with locked():
        transitions.block(world.ticket(n), Cause.STALLED, "The pull request has stopped moving.")

    world.owner(actions.answer, n, "Rename the function first.")
    assert "The name is fine." in world.settles(n, "awaiting_approval").reason
    assert "Rename the function first." in world.prompts("develop", n)[1]
