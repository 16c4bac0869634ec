"""Outages spend nothing, and a step that ran twice has acted once."""

import time

import pytest

from tests.support.git import sample_checkout
from tests.support.loopback import html_response
from tests.support.model_api import Refuse, bash, reply, usage_limit
from tests.support.world import FEATURE, asks, does
from tickets.engine import runner, scheduler
from tickets.models import Event, Job, Pause, Project
from tickets.owner import actions, overview, projects

pytestmark = pytest.mark.django_db(transaction=True)
DEVELOPS = [bash(f"n=1; {FEATURE}"), reply(commit="feat: add it", pr_body="Adds it.", needs_human=None)]


@pytest.mark.needs("http")
def test_lost_replies_make_no_second_pull_request_comment_or_merge(world):
    world.start()
    n = world.issue(develop=[asks("Sure?"), does()])
    proxy = world.site.proxy
    proxy.lose_reply("POST", r"/(comments|notes)$")
    proxy.lose_reply("POST", r"/git-receive-pack$")
    proxy.lose_reply("POST", r"/(pulls|merge_requests)$")
    proxy.lose_reply("POST" if world.site.kind == "gitea" else "PUT", r"/merge$")
    world.settles(n, "blocked")
    world.owner(actions.answer, n, "Yes")
    world.lands(n)

    assert not proxy.faults and len(world.site.bot_comments(n)) == 1
    assert world.site.git("rev-list", "--count", "--no-merges", "main") == "2"
    assert world.roles(n) == ["develop", "develop", "review"]


@pytest.mark.hosts("gitea")
def test_a_change_that_landed_while_its_pull_request_reads_open_is_not_merged_again(world):
    n = world.start().issue()

    def land_and_fail(forward):
        names = (f"src/f{n}.sh", f"tests/test_f{n}.sh")
        world.site.push("main", {name: world.site.git("show", f"feat/{n}:{name}") + "\n" for name in names})
        return html_response(502)

    world.site.proxy.once("POST", r"/merge$", land_and_fail)
    world.settles(n, "merged")
    assert world.site.git("rev-list", "--count", "main") == "2" and world.pull(n).state == "closed"


@pytest.mark.hosts("gitea")
def test_a_long_host_outage_blocks_nothing_and_is_told_once(world, tmp_path):
    n = world.start(dev_attempts=1, ci_timeout_seconds=30, ci_waits=1, stall_seconds=60).issue()
    world.ci_runs = lambda branch: False
    world.reaches(n, "in_review")
    world.site.proxy.down = True
    for _ in range(12):
        world.wait(60)
        world.idle(1)
    assert "Will try again" in world.ticket(n).reason
    assert Event.objects.filter(kind="trouble").count() == 1

    world.site.proxy.down = False
    world.idle(65)
    world.ci_runs = lambda branch: True
    assert not Project.objects.get().problem
    world.lands(n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("gitea")
@pytest.mark.postgresql
def test_a_rejected_label_stays_in_the_outbox_and_changes_no_state(world):
    n = world.start().issue(develop=[asks("Why?")])
    for _ in range(40):
        world.site.proxy.answer("POST", r"/labels$", html_response(403))
    world.reaches(n, "blocked")
    world.idle()
    assert world.ticket(n).status == "blocked" and world.ticket(n).writes.exclude(error="").exists()
    assert len(world.site.bot_comments(n)) == 1 and world.roles(n) == ["develop"]

    world.site.proxy.reset()
    world.settles(n, "blocked")
    assert world.site.labels(n) == {"forge:blocked"}


@pytest.mark.hosts("local")
def test_a_broken_project_stalls_no_other(world, tmp_path):
    world.start()
    broken, _ = projects.add("broken", str(sample_checkout(tmp_path / "broken")), "local", "", {"gates": "true"})
    actions.add_ticket(broken, "Never", "", "owner")
    (tmp_path / "broken").rename(tmp_path / "moved")
    world.lands(world.issue())
    assert "Cannot fetch" in broken.tickets.get().reason


@pytest.mark.hosts("local")
def test_a_step_that_keeps_failing_blocks_with_its_cause(world, tmp_path):
    (tmp_path / ".env").write_text("A=1")
    world.start(copy_files=tmp_path / ".env")
    n = world.issue()
    world.until_due("develop", n)
    (tmp_path / ".env").unlink()
    assert "copy_files" in world.settles(n, "blocked").reason


@pytest.mark.hosts("local")
def test_a_job_delivered_twice_runs_once(world):
    n = world.start().issue()
    job = world.until_due("develop", n)
    for _ in range(2):
        runner.run(job.pk)
    assert world.roles(n) == ["develop"]


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_a_usage_limit_pauses_agents_until_its_reset_with_one_event(world, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-subscription-token")
    model.script = [usage_limit(int(time.time()) + 3 * 3600)]
    n = world.start(dev_agent="claude", dev_attempts=1, ticket_runs=2).issue()
    world.until(Pause.objects.exists)
    world.idle()
    assert overview.as_json()["paused"]["until"] and "paused" in world.ticket(n).reason
    assert world.roles(n) == ["develop"]

    world.wait(1800)
    world.idle()
    assert world.roles(n) == ["develop"] * 2, "one probe"
    assert Event.objects.filter(kind="paused").count() == 1

    model.script = lambda body: DEVELOPS["tool_result" in str(body["messages"][-2:])]
    world.wait(1800)
    world.lands(n)
    assert not Pause.objects.exists() and world.ticket(n).spend_usd > 0


@pytest.mark.hosts("local")
@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (Refuse(401, "authentication_error", headers={"x-should-retry": "false"}), "login"),
        (Refuse(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."), "credit"),
        (Refuse(404, "not_found_error", "model: nonsense"), "unknown_model"),
    ],
)
def test_an_account_problem_pauses_with_one_event_and_spends_nothing(world, model, refusal, cause):
    model.script = [refusal]
    n = world.start(dev_agent="claude").issue()
    world.until(Pause.objects.exists)
    world.idle()

    ticket = world.ticket(n)
    assert Pause.objects.get().cause == cause and overview.as_json()["paused"]
    assert (ticket.status, ticket.mode, ticket.ticket_runs_used) == ("in_progress", "idle-resume", 0)
    assert Event.objects.filter(kind="paused").count() == 1 and world.roles(n) == ["develop"]


@pytest.mark.hosts("local")
@pytest.mark.sandboxed
def test_a_missing_cli_pauses_with_its_remedy(world):
    n = world.start(dev_agent="claude").issue()
    world.until(Pause.objects.exists)
    world.idle(1)
    assert "FORGE_CLAUDE_BIN" in world.ticket(n).reason


@pytest.mark.hosts("local")
def test_dollars_are_capped_by_the_ticket_and_by_the_day(world, model, settings):
    model.script = [bash("true")]
    settings.FORGE_DAILY_USD = 0.005
    n = world.start(dev_agent="claude", ticket_usd=0.005).issue()
    assert "ticket_usd" in world.settles(n, "blocked").reason
    assert Pause.objects.get().cause == "daily_cap"

    world.wait(86400)
    world.idle(1)
    assert not Pause.objects.exists()


@pytest.mark.hosts("local")
def test_the_owners_pause_holds_agents_and_merges(world):
    world.start(merge="ask")
    first = world.issue()
    world.settles(first, "awaiting_approval")
    actions.pause(None, "owner")
    world.owner(actions.approve, first)
    second = world.issue()
    world.wait(10_000)
    world.idle()
    assert [world.ticket(n).reason for n in (first, second)] == ["Forge is paused by the owner."] * 2

    actions.resume(None, "owner")
    world.lands(first)
    assert "restart CI" not in world.events(first)


@pytest.mark.hosts("local")
def test_a_step_whose_worker_keeps_dying_backs_off_and_is_told_of(world):
    n = world.start(dev_attempts=1).issue()
    for _ in range(8):
        Job.objects.filter(pk=world.until_due("develop", n).pk).update(claimed=True)  # claimed, and nobody holds it
        scheduler.tick()
        assert "worker died" in world.ticket(n).reason
        world.wait(60)
    assert Event.objects.filter(kind="trouble").count() == 1
    world.lands(n)
