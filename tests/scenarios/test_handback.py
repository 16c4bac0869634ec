"""What passes between the owner and the developer stays whole: a hand-back, a question and its answer."""

import pytest
from django.core.management import call_command

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.support.git import git
from tests.support.world import FEATURE, asks, does
from tickets.owner import actions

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


def commit_as_ana(world, n):
    git(world.worktree(n), "add", "src/mine.sh")
    git(world.worktree(n), "commit", "-qm", "fix: my own words", "--author=Ana <ana@example.invalid>")


@pytest.mark.parametrize("to_gates", [True, False])
@pytest.mark.parametrize("stopped_at", ["blocked", "awaiting_approval"])
def test_a_commit_that_the_owner_made_keeps_its_author(world, stopped_at, to_gates):
    first = asks("Which?", FEATURE) if stopped_at == "blocked" else does()
    n = world.start(merge="ask").issue(develop=[first, does("true")])
    world.settles(n, stopped_at)
    take_over_and_edit(world, n)
    commit_as_ana(world, n)
    world.site.push("main", {"other": "x\n"})
    world.set(merge="auto")
    world.owner(actions.hand_back, n, to_gates=to_gates)
    world.lands(n)
    assert world.site.git("log", "--format=%an: %s", "main", "--", "src/mine.sh") == "Ana: fix: my own words"
    assert world.site.git("log", "--format=%cn", "main", "--", "src/f1.sh") == "Forge"


def test_a_commit_of_the_owners_with_a_secret_is_never_pushed(world):
    n = world.start().issue(develop=[asks("Which?", FEATURE), does("echo 'echo clean' > src/mine.sh")])
    world.settles(n, "blocked")
    take_over_and_edit(world, n)
    (world.worktree(n) / "src/mine.sh").write_text("echo ghp_" + "Zq7" * 12 + "\n")
    commit_as_ana(world, n)
    world.owner(actions.hand_back, n, to_gates=True)
    world.lands(n)
    assert "ghp_" not in world.site.git("log", "-p", "--all")


@pytest.mark.sandboxed
def test_an_agents_own_commit_does_not_pass_for_the_owners(world, settings):
    settings.FORGE_SANDBOX = "off"
    commits = f"{FEATURE}; git add -A; git -c user.name=A -c user.email=a@a commit -qm wip"
    n = world.start().issue(develop=[asks("Which?", commits)])
    world.settles(n, "blocked")
    take_over_and_edit(world, n)
    world.owner(actions.hand_back, n, to_gates=True)
    world.lands(n)
    assert world.site.git("log", "--format=%cn", "main", "--", "src/f1.sh", "src/mine.sh") == "Forge"
