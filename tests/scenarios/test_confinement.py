"""A restricted network and the limits, as a ticket and its owner meet them. Every server is the test's own."""

import pytest

from tests.forgeweb.pages.forms import Forms, form_on
from tests.scenarios.test_recipes import forge, makefile
from tests.support.networks import Site, resolve_names_to_loopback
from tests.support.world import FEATURE, asks, does
from tickets.models import AgentRun, Pause, Project, RecipeTrial
from tickets.runtime import paths

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local"), pytest.mark.sandboxed]
CHECK = "/settings/projects/app/check/"
HOG = "python3 -c 'import time; held = b\"x\" * (150 << 20); time.sleep(60)'"


@pytest.fixture
def server(monkeypatch):
    resolve_names_to_loopback(monkeypatch)
    with Site() as site:
        site.address, site.name = f"127.0.0.1:{site.port}", f"index.example.test:{site.port}"
        yield site


def allowed():
    return Project.objects.get().allowed_hosts.split()


@pytest.mark.postgresql
def test_a_refused_host_is_listed_on_the_ticket_and_allowed_with_one_tap(world, owner, server):
    world.start(network="restricted")
    calls = f"curl -s other.example.test; curl -s https://other.example.test; curl -s {server.url}"
    n = world.issue(develop=[asks("May I?", calls), does(f"curl -sfo /dev/null {server.url} && {{ {FEATURE}; }}")])
    world.reaches(n, "blocked")
    assert not server.requests and "network is restricted" in world.prompts("develop", n)[0]
    assert f"other.example.test\n    {server.address}" in forge("ticket", "show", "app", str(n))[0]

    allow, again = (form_on(owner, page, f"Allow {server.address}") for page in ("/", f"/t/app/{n}/"))
    assert "Allowed" in allow().text and again().status_code == 200 and allowed() == [server.address]
    assert [words for words in Forms(owner.get("/").text).buttons if "Allow " in str(words)] == [
        "Allow other.example.test"
    ]
    form_on(owner, "/", "Yes")()
    world.lands(n)
    assert "Refused so far: other.example.test." in world.prompts("develop", n)[1]


def test_a_gates_refused_host_is_told_to_the_agent_and_one_with_a_secret_is_not_kept(world):
    world.start(network="restricted", env="API_TOKEN=DummySecret123")
    fetches = "echo 'curl -s $API_TOKEN.example.test; curl -sf other.example.test' > tests/test_net.sh"
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; {fetches}"), does("rm tests/test_net.sh")]))
    assert "restricted network refused other.example.test, which" in world.prompts("develop", n)[1]
    assert "dummysecret" not in world.events(n).lower() and world.ticket(n).refused_hosts.count() == 1


def test_a_failed_preflight_lists_its_hosts_and_costs_neither_a_gate_nor_an_agent(world, owner, server):
    makefile(world, lint=f"curl -sf {server.name}")
    n = world.start(network="restricted", gates=None).issue()
    assert server.name in world.until(Pause.objects.first).reason
    form_on(owner, "/", f"Allow {server.name}")()
    world.until(Pause.objects.first)
    assert not AgentRun.objects.exists() and not server.requests
    form_on(owner, "/", f"Allow {server.name} (at the private address 127.0.0.1)")()
    world.lands(n)
    assert Project.objects.get().gates == "make lint\nmake test" and allowed() == [server.name, server.address]


def test_hosts_are_learned_with_empty_caches_and_allowed_only_when_accepted(world, server):
    with Site() as database:
        setup = f"[ -e $XDG_CACHE_HOME ] || {{ curl -sf {server.name} && mkdir $XDG_CACHE_HOME; }}"
        world.start(setup=setup, gates=f"curl -sf {database.url} && sh check.sh")
        (paths.folder("caches", "app") / "xdg").mkdir(parents=True)
        output, problem = forge("project", "check", "app", "--learn")
        hosts = [server.name, server.address, f"127.0.0.1:{database.port}"]
        assert not problem and all(f"  {host}" in output for host in hosts)
        assert (Project.objects.get().network, allowed()) == ("open", [])

        assert "network=restricted" in forge("project", "check", "app", "--accept")[0] and allowed() == hosts
        assert "check app --learn" in forge("project", "check", "app", "--accept")[1]
        world.lands(world.issue())


@pytest.mark.postgresql
def test_the_connect_page_restricts_and_learns_and_one_tap_starts_the_waiting_ticket(world, owner, server):
    confirm = owner.post("/settings/add-project/", {"source": world.site.source, "name": "app"})
    agent = {"agent": "command", "agent_command": f"sh {world.folder}/agent.sh", "merge": "auto"}
    form_on(owner, confirm, "Add the project")(gates="sh check.sh", setup=f"curl -sf {server.name}", **agent)
    world.project = Project.objects.get()
    world.set(sandbox_paths=f"{world.folder}:rw", ci_settle_seconds=0)
    world.restart()
    n = world.issue()
    world.until(lambda: Pause.objects.exists() and RecipeTrial.objects.exclude(hosts="").exists())
    assert world.project.is_restricted

    stale = form_on(owner, "/", "Allow these")
    form_on(owner, CHECK, "Allow these")()
    assert allowed() == [server.name, server.address] and "no such proposal" in stale().text
    world.lands(n)


def test_a_learned_host_can_be_turned_down(world, owner, server):
    world.start(setup=f"curl -s {server.url}; curl -s other.example.test:{server.port}")
    form_on(owner, CHECK, "Find the hosts that they need")()
    world.until(lambda: RecipeTrial.objects.filter(state="passed").exists())
    form_on(owner, CHECK, "Allow these, and no others")(hosts=[server.address, "unlisted.example.test"])
    assert allowed() == [server.address] and "have not been run" in owner.get(CHECK).text


def test_without_a_namespace_nothing_runs_and_forge_says_why(world, owner, settings):
    settings.FORGE_SANDBOX = "off"
    confirm = owner.post("/settings/add-project/", {"source": world.site.source})
    assert "network" not in confirm.context["form"].fields
    n = world.start(network="restricted", setup=f"touch {world.folder}/ran").issue()
    world.until(lambda: "network=restricted, as FORGE_SANDBOX is off" in world.ticket(n).reason)
    assert not world.roles(n) and not (world.folder / "ran").exists()
    assert "error   app network: Nothing runs" in forge("doctor")[0]


def test_doctor_and_settings_show_what_is_confined_and_recommend_a_restricted_network(world, owner):
    assert "network=restricted is recommended" in forge("project", "add", "app", world.site.source)[0]
    assert "Network     no   Open in app." in forge("doctor")[0] and "Open in app." in owner.get("/settings/").text
    assert "not a host" in forge("project", "allow", "app", "a b", "*")[1] and not allowed()
    assert "no effect until" in forge("project", "allow", "app", "https://PyPI.org/simple/", "pypi.org")[0]
    forge("project", "set", "app", "network=Restricted", "memory_mb=900 MB")
    assert "Network     yes" in forge("doctor")[0] and "900 MB in app" in forge("doctor")[0]
    assert allowed() == ["pypi.org"] and "top-level" in forge("project", "allow", "app", "*.com")[0]
    assert "not in allowed_hosts" in forge("project", "allow", "app", "--remove", "pypi.com")[1]
    assert not forge("project", "allow", "app", "--remove", "*.COM")[1] and allowed() == ["pypi.org"]


def test_a_gate_over_its_memory_is_a_red_gate_that_names_the_limit(world):
    (world.folder / "hog").write_text(HOG)
    world.start(memory_mb=100)
    adds_a_hog = does(f"{FEATURE}; cp {world.folder}/hog tests/test_hog.sh")
    world.lands(n := world.issue(develop=[adds_a_hog, does("rm tests/test_hog.sh")]))
    assert "was stopped, as it used more than 100 MB of memory (memory_mb)" in world.prompts("develop", n)[1]


def test_a_gate_at_a_limit_is_no_outage_though_the_base_is_over_it_too(world):
    world.start(memory_mb=100, gates=f"[ ! -e {world.folder}/hungry ] || {HOG}", dev_attempts=1, gate_fixes=0)
    ticket = world.reaches(world.issue(develop=[does(f"{FEATURE}; touch {world.folder}/hungry")]), "blocked")
    assert "memory_mb" in ticket.reason and not Pause.objects.exists()


def test_allowing_a_host_keeps_a_green_result(world):
    world.reaches(n := world.start(network="restricted", merge="ask").issue(), "awaiting_approval")
    forge("project", "allow", "app", "pypi.org")
    assert world.ticket(n).pulls.get().ci == "green"
    forge("project", "allow", "app", "pypi.org", "--remove")
    assert world.ticket(n).pulls.get().ci == "pending"


def test_no_gate_gets_the_key_of_codexs_provider_or_its_folder(world, tmp_path, monkeypatch):
    (folder := tmp_path / "shown/codex").mkdir(parents=True)
    (folder / "config.toml").write_text('model_provider = "own"\nmodel_providers.own.env_key = "OWN_KEY"')
    monkeypatch.setenv("CODEX_HOME", str(folder))
    gates = f'[ -z "$OWN_KEY" ] && [ -n "$OTHER" ] && [ ! -e {folder}/config.toml ]'
    world.start(triage_agent="codex", env="OWN_KEY=dummy,OTHER=1", gates=gates, sandbox_paths=str(folder.parent))
    assert forge("project", "check", "app")[1] == ""


def test_an_agent_over_its_memory_is_told_so_and_is_not_retried_for_ever(world, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    n = world.start(memory_mb=100, dev_attempts=2).issue(develop=[HOG])
    ticket = world.reaches(n, "blocked")
    assert world.roles(n) == ["develop"] * 2 and "memory_mb" in ticket.reason and "GATEWAY" not in ticket.reason
    assert "The agent was stopped, as it used more than 100 MB" in world.prompts("develop", n)[1]
