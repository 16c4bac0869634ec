"""Services run beside the agent and the gates, on ports of their own, and end with them."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support import postgresql
from tests.support.world import FEATURE, does
from tickets.core.steps import Step
from tickets.models import Job, Pause
from tickets.runtime import paths

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local"), pytest.mark.sandboxed]
MANUAL = Path(__file__).parents[2] / "docs/services.md"
SERVE = "python3 -m http.server --bind 127.0.0.1 $FORGE_PORT"
FETCH = """python3 -c 'import http.client as h, os; h.HTTPConnection(os.environ["SITE"]).request("GET", "/")'"""
SITE = "SITE=127.0.0.1:${FORGE_PORT}"


@pytest.fixture(autouse=True)
def ports_of_this_test_process(monkeypatch):
    monkeypatch.setattr(paths, "FIRST_PORT", 10_000 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


def listening_ports():
    found = {opened.laddr.port for opened in psutil.net_connections() if opened.status == psutil.CONN_LISTEN}
    return {port for port in found if 0 <= port - paths.FIRST_PORT < 1000}


def test_a_slow_service_is_waited_for_and_ends_with_what_it_serves(world):
    world.start(services=f"sleep 0.5; {SERVE}", env=SITE, gates=FETCH, dev_attempts=1, gate_fixes=0)
    world.lands(n := world.issue(develop=[does(f"set -e; {FETCH}; {FEATURE}")]))
    assert SERVE in world.prompts("develop", n)[0] and not listening_ports()


def test_what_a_service_writes_in_the_worktree_stays_out_of_the_change(world):
    world.start(services=f"trap 'touch dump' INT; {SERVE} 2>> server.log", env=SITE, gates=FETCH)
    world.lands(world.issue(develop=[does(f"sleep 0.1; {FETCH}; {FEATURE}")]))
    assert "src/f1.sh" in world.site.files() and not {"server.log", "dump"} & set(world.site.files())


def test_only_the_port_and_the_slot_expand_in_variables(world):
    world.start(env="A=${FORGE_PORT}/${FORGE_SLOT}/${FORGE_SLOT} $FORGE_PORT ${HOME} $$ \\1")
    world.lands(world.issue(develop=[does(f'{FEATURE}; printf %s "$A" > src/a')]))
    assert world.site.git("show", "main:src/a") == f"{paths.FIRST_PORT + 100}/1/1 $FORGE_PORT ${{HOME}} $$ \\1"


@pytest.mark.parametrize(
    ("service", "shown"), [("echo no such table; exit 3", "no such table"), (f"{SERVE} &", "stay in the foreground")]
)
def test_a_service_that_ends_fails_the_preflight_with_its_output(world, service, shown):
    n = world.start(services=service).issue()
    assert shown in world.until(Pause.objects.first).reason and not world.roles(n) and not listening_ports()


def test_a_service_that_the_change_breaks_goes_to_the_agent_with_its_output(world):
    world.start(services=f"if [ -e src/bad ]; then echo bad config; exit 1; fi; {SERVE}")
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; touch src/bad"), does("rm src/bad")]))
    assert "bad config" in world.prompts("develop", n)[1] and "While the agent ran" in world.events(n)


def test_temporary_checkouts_have_numbers_of_their_own(world, settings):
    with paths.spare_slot() as first, paths.spare_slot() as second:
        assert settings.FORGE_WORKTREES < first < second
    with paths.spare_slot() as again:
        assert again == first


@pytest.mark.skipif(not (postgresql.programs() and shutil.which("redis-server")), reason="needs PostgreSQL and Redis")
def test_six_tickets_at_once_each_have_the_manuals_postgresql_and_redis(world, settings):
    settings.FORGE_WORKTREES = 6
    recipes = re.findall(r"```text\nservices: (.*)\nenv: (.*)\n```", MANUAL.read_text())
    services, env = ("\n".join(column) for column in zip(*recipes, strict=True))
    if os.geteuid() == 0:
        services = re.sub(r"\b(initdb|postgres) -", r"unshare -U \1 -", services)
    redis, psql = 'redis-cli -u "$REDIS_URL"', 'psql "$DATABASE_URL" -tA -v ON_ERROR_STOP=1 -c'
    # Each agent writes, waits until all six have written, and must then find its own number alone.
    shell = (
        f'set -e; {psql} "create table t as select $n"; {redis} rpush list $n; touch {world.folder}/wrote-$n; '
        f"until [ $(ls {world.folder}/wrote-* | wc -l) = 6 ]; do sleep 0.2; done; "
        f'[ "$({psql} "table t") $({redis} lrange list 0 9)" = "$n $n" ]; {FEATURE}'
    )
    world.start(services=services, env=env, gates=f"{psql} 'select 1' && {redis} ping", dev_attempts=1, gate_fixes=0)
    numbers = [world.issue(develop=[does(shell)]) for _ in range(6)]
    world.until_due(Step.DEVELOP, numbers[-1])
    with ExitStack() as running:
        for job in Job.objects.filter(step=Step.DEVELOP):
            running.enter_context(world.running(job))

    assert [world.ticket(n).pulls.count() for n in numbers] == [1] * 6 and not listening_ports()
