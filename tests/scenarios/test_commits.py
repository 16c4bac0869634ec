"""One ticket is one good commit, which describes the whole change. People's commits keep their authors."""

import pytest

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.support.git import git
from tests.support.world import APPROVE, FEATURE, asks, does, rejects
from tickets.owner import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]


def landed(world):
    """Oldest first, without the first commit and merges."""
    return world.site.git("log", "--reverse", "--no-merges", "--format=%cn: %s", "main").splitlines()[1:]


def page(client, n):
    client.force_login(signin.owner(), BACKEND)
    return client.get(f"/t/app/{n}/").text


@pytest.mark.hosts("gitea")
def test_a_commit_that_ci_refused_never_lands(world):
    n = world.start().issue(develop=[does(f"{FEATURE}; touch src/ci-only-fault"), does("rm src/ci-only-fault")])
    world.lands(n)
    assert not world.site.git("log", "main", "--", "src/ci-only-fault") and len(landed(world)) == 1


@pytest.mark.hosts("local", "gitea", "github", "gitlab")
def test_after_a_repair_everything_describes_the_change_as_it_is(world, client):
    runs = [
        does(f"{FEATURE}; echo 10 > price", "feat: set the price to 10", "The price is ten."),
        does("echo 20 > price", "feat: set the price to 20", "The price is twenty."),
    ]
    n = world.start(merge="ask").issue(develop=runs)
    world.settles(n, "awaiting_approval")
    world.owner(actions.reject, n, "Make it 20.")
    world.settles(n, "awaiting_approval")
    assert "The price is ten." in world.prompts("develop", n)[1]
    assert world.pull(n).title == "feat: set the price to 20"
    for text in (world.pull(n).body, page(client, n).partition('id="checks"')[0]):
        assert "The price is twenty." in text and "The price is ten." not in text

    world.owner(actions.approve, n)
    world.lands(n)
    assert world.site.git("log", "--format=%s", "main", "--", "price") == "feat: set the price to 20"


@pytest.mark.parametrize(
    ("theirs", "repair", "order"),
    [
        ({"late": "late\n"}, "echo x > src/x", ["Forge", "Colleague"]),
        ({"late": "late\n"}, "echo mended > late", ["Colleague", "Forge"]),
        ({"src/f1.sh": "echo 1 # theirs\n"}, "echo 'echo 1 # ours' > src/f1.sh", ["Forge"]),
    ],
    ids=["apart", "the repair builds on theirs", "entangled"],
)
def test_forges_commits_land_as_one_around_a_persons(world, theirs, repair, order):
    n = world.start().issue(develop=[does(), does(repair)], review=[rejects("x"), APPROVE])
    world.until(lambda: world.roles(n) == ["develop", "review"])
    pushed = world.site.push(f"feat/{n}", theirs, "chore: late", user="colleague")
    world.until_due("merge", n)
    judged = world.site.git("rev-parse", f"feat/{n}^{{tree}}")
    assert pushed in world.site.git("rev-list", f"feat/{n}")
    world.lands(n)

    assert [line.partition(":")[0] for line in landed(world)] == order
    assert "Colleague <colleague@example.invalid>" in world.site.git("log", "--format=%an <%ae>%n%B", "main")
    assert world.site.git("rev-parse", "main^{tree}") == judged and world.roles(n).count("review") == 2


def test_a_squash_credits_the_people_in_it(world):
    n = world.start(merge_method="squash").issue()
    world.until_due("review", n)
    world.site.push(f"feat/{n}", {"late": "late\n"}, "chore: late", user="colleague")
    world.lands(n)
    assert world.site.git("log", "-1", "--format=%B", "main").splitlines() == [
        *("feat: add f1", "", "* chore: late", ""),
        "Co-authored-by: Colleague <colleague@example.invalid>",
    ]


@pytest.mark.hosts("gitea")
def test_a_repair_may_change_only_the_message(world):
    world.ci_runs = lambda branch: False
    n = world.start().issue(develop=[does(), does("true", "feat: add f1 (SHOP-12)")])
    world.reaches(n, "in_review")
    world.site.set_status(world.pull(n).head, "ci/build", "failure", "The subject names no ticket.")
    world.until(lambda: "SHOP-12" in world.pull(n).title)
    world.ci_runs = lambda branch: True
    world.lands(n)
    assert world.site.git("log", "--format=%s", "main").splitlines()[:-1] == ["feat: add f1 (SHOP-12)"]
    assert world.roles(n) == ["develop", "develop", "review"]


def test_another_message_is_no_answer_to_the_reviewer(world):
    runs = [does(), does("true", "feat: other words"), asks("What now?")]
    n = world.start().issue(develop=runs, review=[rejects("x"), APPROVE])
    world.settles(n, "blocked")
    assert "changed nothing" in world.prompts("develop", n)[2] and world.roles(n).count("review") == 1


@pytest.mark.prepared("awaiting_approval")
def test_a_send_back_that_changes_nothing_returns_with_the_agents_reply(world, n, client):
    world.script(n, develop=[does(), does("true", body="Zero is handled already, in line 1.")])
    world.set(merge="auto")
    world.owner(actions.reject, n, "What about zero?")
    assert "Zero is handled already" in world.settles(n, "awaiting_approval").reason
    assert world.roles(n) == ["develop", "review", "develop"]
    assert "Zero is handled already" in page(client, n) and "Adds the feature." in world.pull(n).body
    assert "Zero is handled already" in world.site.bot_comments(world.pull(n).number, on_pull=True)[-1]

    world.owner(actions.approve, n)
    world.lands(n)


def test_a_persons_credit_outlasts_later_updates(world):
    develop = [does(), does("echo 'echo 1 # ours' > src/f1.sh")]
    n = world.start().issue(develop=develop, review=[rejects("Reword it."), APPROVE])
    world.until(lambda: world.roles(n) == ["develop", "review"])
    theirs = {"src/f1.sh": "echo 1 # theirs\n", "late": "late\n"}
    world.site.push(f"feat/{n}", theirs, "feat!: rename the flag", user="colleague")
    world.until(lambda: "put in order" in world.events(n))
    world.site.push("main", {"other": "x\n"})
    world.lands(n)
    message = world.site.git("log", "-1", "--format=%B", "main")
    assert "Co-authored-by: Colleague" in message and "BREAKING CHANGE: rename the flag" in message


@pytest.mark.parametrize("move", ["commit -q --amend -m reworded", "reset -q --hard HEAD~1"])
def test_a_send_back_that_changes_nothing_returns_though_the_base_was_rewritten(world, move):
    world.site.push("main", {"other": "x\n"})
    n = world.start().issue(develop=[does(), does("true", body="Zero is handled already.")])
    world.until_due("merge", n)
    world.owner(actions.reject, n, "What about zero?")
    git(world.site.folder, *move.split())
    assert "Zero is handled" in world.settles(n, "awaiting_approval").reason
    assert world.roles(n) == ["develop", "review", "develop"]


@pytest.mark.prepared("merge_due")
def test_a_send_back_that_changes_nothing_returns_after_a_cancel_and_a_start(world, n):
    world.script(n, develop=[does(), does("true", body="Zero is handled already.")])
    world.owner(actions.reject, n, "What about zero?")
    world.owner(actions.cancel, n)
    world.until(lambda: not world.ticket(n).open_pull())
    world.owner(actions.start, n)
    assert "Zero is handled" in world.settles(n, "awaiting_approval").reason
