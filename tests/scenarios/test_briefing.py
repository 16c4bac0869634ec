"""What a run is told besides its ticket's text, and which model it has."""

import re

import pytest

from tests.forgeweb.pages.forms import form_on
from tests.support.git import sample_checkout
from tests.support.world import APPROVE, FEATURE, does, rejects
from tickets.owner import actions, projects

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
SET_UP = {
    "CLAUDE.md": "ROOT-RULE. See @docs/style.md.\r\n`@docs/quoted.md` @../outside.md @/etc/hostname",
    "docs/style.md": "IMPORTED-RULE @deeper.md",
    "docs/deeper.md": "DEEPER-RULE @../CLAUDE.md",
    "docs/quoted.md": "QUOTED-RULE",
    "api/AGENTS.md": "NESTED-RULE",
    ".claude/rules/tests/naming.md": "NAMING-RULE",
    ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: SKILL-RULE\n---\nShip it.",
    "CONTRIBUTING.md": "For people",
}


def models(world, n):
    return list(world.ticket(n).runs.filter(role="develop").order_by("pk").values_list("model", flat=True))


def test_every_run_has_the_bases_instructions_and_a_change_to_an_import_needs_the_owner(world, owner):
    world.site.push("main", SET_UP)
    rewrites = does(f"{FEATURE}; echo BRANCH-RULE > docs/deeper.md")
    n = world.start().issue(develop=[rewrites, does("echo 1 > more")], review=[rejects("a: wrong"), APPROVE])
    assert "docs/deeper.md" in world.settles(n, "awaiting_approval").reason

    for prompt in world.prompts("develop", n) + world.prompts("review", n):
        assert all(f"{rule}-RULE" in prompt for rule in ("ROOT", "IMPORTED", "DEEPER", "NESTED", "NAMING"))
        assert 'for="work in api/"' in prompt and "read CONTRIBUTING.md" in prompt and "QUOTED" not in prompt
    assert "BRANCH-RULE" not in (repair := world.prompts("develop", n)[1]) and "- ship: SKILL-RULE" in repair
    page = owner.get(f"/t/app/{n}/runs/{world.ticket(n).runs.filter(role='develop').first().pk}/").text
    assert "Instructions: docs/style.md" in page and "Skill: ship" in page and "Goal: add a feature." in page


def test_a_repair_knows_each_finding_and_the_reviewer_never_the_developers_account(world):
    develop = [does(f"{FEATURE}; echo {run} > run", body=f"ACCOUNT-{run}") for run in range(3)]
    n = world.start().issue(develop=develop, review=[rejects("a: FIRST"), rejects("a: SECOND"), APPROVE])
    world.lands(n)
    repair, review = world.prompts("develop", n)[-1], world.prompts("review", n)[-1]
    assert "FIRST" in repair and "SECOND" in repair and "ACCOUNT-1" in repair
    assert "FIRST" in review and "SECOND" in review and "ACCOUNT" not in review


@pytest.mark.hosts("gitea", "github", "gitlab")
def test_links_to_trusted_issues_are_followed_one_level(world):
    deep = world.start().site.issue("Deep", "TOO-DEEP")
    trusted, other = world.site.issue("Spec", f"THE-SPEC #{deep}"), world.site.issue("Spam", "PLANTED", "outsider")
    world.site.edit(trusted, f"THE-SPEC #{deep} [it]({world.site.upload(trusted, 'design.txt', b'Blue')})")
    world.lands(n := world.issue(f"As in {world.site.source}/issues/{trusted}, #{other} and #999."))
    for prompt in world.prompts("develop", n) + world.prompts("review", n):
        assert (
            re.search(r"(?m)^- With issue .*: /.*/design.txt$", prompt)
            and "THE-SPEC" in prompt
            and "PLANTED" not in prompt
            and "TOO-DEEP" not in prompt
        )


@pytest.mark.parametrize("written", ["API#1", "http://forge.example/t/api/1/"])
def test_a_ticket_waits_for_another_projects_and_is_told_what_that_changed(world, tmp_path, written):
    app = world.start().project
    values = {"gates": "true", "merge": "ask", "agent_command": app.agent_command, "sandbox_paths": app.sandbox_paths}
    agents = dict.fromkeys(("dev_agent", "review_agent"), "command")
    api, _ = projects.add("api", str(sample_checkout(tmp_path / "api")), "local", "", values | agents)
    theirs = actions.add_ticket(api, "Add the endpoint", "", "owner")
    n, lost = world.issue(f"Depends on {written}"), world.issue("Depends on nobody/web#3")
    world.until(api.tickets.filter(status="awaiting_approval").exists)
    assert not world.roles(n) and "Waiting for api#1" in world.ticket(n).reason

    actions.approve(theirs, "owner")
    world.lands(n)
    assert "Add the endpoint" in (prompt := world.prompts("develop", n)[-1]) and "- src/f1.sh: +1 -0" in prompt
    assert "nobody/web#3, which Forge cannot follow" in world.events(lost) and not world.roles(lost)


@pytest.mark.hosts("local", "gitea")
def test_a_label_sets_the_model_and_the_last_round_escalates(world):
    develop = [does(f"{FEATURE}; echo {run} > run") for run in range(3)]
    world.start(escalate_model="opus", review_rounds=2)
    n = world.issue(labels=["model:Haiku"], develop=develop, review=[rejects("a: wrong")])
    world.settles(n, "blocked")
    assert models(world, n)[0] == "haiku" and models(world, n).count("opus") == 1 and models(world, n)[-1] == "opus"


@pytest.mark.hosts("github", "gitlab")
def test_an_untrusted_label_chooses_no_model_and_the_page_does(world, owner):
    n = world.start(merge="ask").issue(develop=[does(), does("echo 1 > more")])
    world.site.label(n, "model:opus", "outsider")
    url = world.settles(n, "awaiting_approval").get_absolute_url()
    form_on(owner, url, "Use this model")(model="haiku")
    world.owner(actions.reject, n, "Again")
    world.settles(n, "awaiting_approval")
    assert models(world, n) == ["sonnet", "haiku"]


def test_a_new_file_in_a_linked_folder_of_rules_needs_the_owner(world):
    links = does("mkdir -p .claude ai; echo One > ai/a.md; ln -s ../ai .claude/rules")
    world.settles(first := world.start().issue(develop=[links]), "awaiting_approval")
    world.owner(actions.approve, first)
    world.lands(first)
    n = world.issue(develop=[does("echo Two > ai/b.md")])
    assert "ai/b.md" in world.settles(n, "awaiting_approval").reason
