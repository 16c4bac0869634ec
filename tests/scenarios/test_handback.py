"""What passes between the owner and the developer stays whole: a hand-back, a question and its answer."""

import pytest
from django.core.management import call_command

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.support.world import FEATURE, asks, does
from tickets import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]


def take_over_and_edit(world, n):
    world.owner(actions.take_over, n)
    world.until(lambda: (world.worktree(n) / "src/f1.sh").exists())
    (world.worktree(n) / "src/mine.sh").write_text("echo mine\n")


def test_the_agent_gets_the_note_and_the_files_that_the_owner_changed(world):
    n = world.start().issue(develop=[asks("Which?", FEATURE), does("true")])
    world.settles(n, "blocked")
    take_over_and_edit(world, n)
    call_command("ticket", "handback", "app", str(n), "Add a test for mine.")
    world.lands(n)
    prompt = world.prompts("develop", n)[1]
    assert "Add a test for mine." in prompt and "Keep what I did: src/mine.sh\n" in prompt


@pytest.mark.parametrize("stopped_at", ["blocked", "awaiting_approval"])
def test_finished_work_goes_straight_to_the_gates(world, client, stopped_at):
    n = world.start(merge="ask").issue(develop=[asks("Which?", FEATURE) if stopped_at == "blocked" else does()])
    world.settles(n, stopped_at)
    take_over_and_edit(world, n)
    world.set(merge="auto")
    client.force_login(signin.owner(), BACKEND)
    client.post(f"/t/app/{n}/do/handback/", {"to": "gates", "text": "Done by hand."})
    world.lands(n)
    assert world.roles(n).count("develop") == 1 and "src/mine.sh" in world.site.files()
    assert "src/mine.sh by hand" in world.pull(n).body and world.pull(n).title.startswith("feat: add")


def test_a_long_question_and_a_long_option_stay_whole(world):
    question, option = "Which of these? " * 400 + "The end.", "Keep the old table, " * 20 + "but not for ever."
    n = world.start().issue(develop=[f"echo 'NEEDS-HUMAN: {question}'; echo 'OPTION: {option}'", does()])
    ticket = world.settles(n, "blocked")
    assert (ticket.reason, ticket.offered_answers) == (question, [option])
    world.owner(actions.answer, n, option)
    world.lands(n)
    assert question in world.prompts("develop", n)[1] and world.prompts("develop", n)[1].count(option) == 2
