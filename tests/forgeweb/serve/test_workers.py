"""Real `serve` and `worker` processes with homes of their own, on a real PostgreSQL and a real Gitea."""

import signal
from contextlib import ExitStack

import httpx
import psutil
import psycopg
import pytest

from tests.support.git import git
from tests.support.scripted_model import ScriptedModel, approves, develops, feature, rejects
from tests.support.served import PATIENCE_SECONDS, Served
from tests.support.sites import READY
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.hosts("gitea")]

SLEEP = ("sleep", "3000")
PATIENCE = PATIENCE_SECONDS + 60  # a loss takes half a minute to notice


class Fleet:
    """`serve` has no worktrees here, so every ticket is a worker's."""

    def __init__(self, site, folder, url, model, stack):
        self.site, self.folder, self.url, self.model, self.stack = site, folder, url, model, stack
        self.main, self.workers = stack.enter_context(Served(site, folder / "main")), {}
        self.main.use_model(model)
        self.main.env |= {"DATABASE_URL": url, "FORGE_WORKTREES": "0"}

    def machine(self, name):
        """With an empty FORGE_HOME."""
        machine = self.workers[name] = Served(self.site, self.folder / name)
        self.stack.callback(machine.power_cut)
        (machine.home / "secret_key").unlink()
        machine.use_model(self.model)
        machine.env["DATABASE_URL"] = self.url
        return machine

    def join(self, *names):
        for name in names:
            machine = self.workers.get(name) or self.machine(name)
            machine.launch(args=["worker", "--name", name, "--worktrees", 1])
        for name in names:
            self.until(f"SELECT 1 FROM tickets_worker WHERE name = '{name}' AND serving AND ticked_at IS NOT NULL")

    def sql(self, query):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query)
            return [row[0] for row in cursor] if cursor.description else []

    def until(self, query):
        return until(query, lambda: self.sql(query), PATIENCE)

    def merges(self, n):
        self.until(f"SELECT 1 FROM tickets_ticket WHERE number = {n} AND status = 'merged'")

    def runs(self, n, role):
        """The worker of each."""
        where = f"number = {n} AND role = '{role}' ORDER BY r.id"
        return self.sql(
            f"SELECT r.worker FROM tickets_agentrun r JOIN tickets_ticket t ON t.id = ticket_id WHERE {where}"
        )

    def sleeper(self):
        """The name of the worker whose agent has reached SLEEP."""
        names = until("an agent sleeps", lambda: [n for n, w in self.workers.items() if w.running(*SLEEP)], PATIENCE)
        return names[0]

    def page(self, path):
        with httpx.Client(base_url=self.main.url, trust_env=False, follow_redirects=True) as browser:
            link = self.main.cli("login-link").split()[0]
            token = browser.get(link) and browser.cookies["csrftoken"]
            browser.post(link, data={"csrfmiddlewaretoken": token})
            return browser.get(path).text


@pytest.fixture
def fleet(site, postgres, tmp_path):
    with ScriptedModel() as model, ExitStack() as stack:
        fleet = Fleet(site, tmp_path, postgres.new_database(), model, stack)
        yield fleet
    for machine in [fleet.main, *fleet.workers.values()]:  # pytest shows it after a failure
        print(
            machine.folder.name, *(line for line in machine.log.read_text().splitlines() if "█" not in line), sep="\n"
        )


def test_two_workers_share_the_tickets_and_one_carries_on_when_the_other_is_killed(site, fleet):
    fleet.main.start()
    fleet.join("ash", "birch")
    repaired, plain = site.issue(labels=[]), site.issue(labels=[])
    hangs = develops("echo draft > UNPUSHED; sleep 3000")
    fleet.model.develop[repaired] = [
        develops(feature(repaired)),
        hangs,
        develops("echo Usage > NOTES", "docs: add usage"),
    ]
    fleet.model.review[repaired] = [rejects("It has no usage notes"), approves()]
    site.label(repaired)
    site.label(plain)
    lost = fleet.sleeper()
    (other,) = set(fleet.workers) - {lost}
    fleet.workers[lost].power_cut()
    fleet.merges(plain)
    fleet.merges(repaired)

    assert fleet.runs(plain, "develop") == [other]
    assert fleet.runs(repaired, "develop") == [lost, lost, other]
    assert "It has no usage notes" in fleet.model.runs("develop", repaired)[-1].text
    assert fleet.sql(f"SELECT review_rounds_used FROM tickets_ticket WHERE number = {repaired}") == [1]
    assert {f"src/f{repaired}.sh", f"src/f{plain}.sh", "NOTES"} <= set(site.files()) and "UNPUSHED" not in site.files()
    assert len(site.pulls(f"feat/{repaired}")) == 1
    assert "failure" not in [build.state for build in fleet.main.ci.of("main")]
    assert any(f"{lost} is lost" in text for text in fleet.sql("SELECT text FROM tickets_event WHERE kind = 'trouble'"))
    page = fleet.page(f"/t/app/{repaired}/")
    assert "NOTES" in page and f"on {other}" in page and "echo" in page
    assert f"app #{plain}: merged." in fleet.workers[other].log.read_text()
    assert fleet.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")[0] < 30

    fleet.join(lost)
    fleet.until("SELECT 1 FROM tickets_event WHERE text LIKE '%had not pushed%'")
    clone = fleet.workers[lost].home / "clones/app.git"
    assert git(clone, "show", f"{git(clone, 'for-each-ref', '--format=%(refname)', 'refs/forge/kept')}:UNPUSHED")


def test_a_worker_that_freezes_with_the_lock_holds_nobody_up_and_cannot_act_when_it_thaws(site, fleet):
    fleet.main.start()
    fleet.join("ash")
    n = site.issue(labels=[])
    fleet.model.develop[n] = [develops(f"{feature(n)}; touch STALE; sleep 3000"), develops(feature(n))]
    site.label(n)
    ash = fleet.workers[fleet.sleeper()]
    (sleeper,) = ash.running(*SLEEP)
    fleet.join("birch")

    with psycopg.connect(fleet.url) as holder:  # so that ash is frozen while it waits for the lock, and then gets it
        holder.execute("SELECT 1 FROM tickets_installation FOR UPDATE")
        ports = "SELECT client_port FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        until(
            "ash waits",
            lambda: {c.laddr.port for c in psutil.Process(ash.process.pid).net_connections()} & set(fleet.sql(ports)),
        )
        frozen = ash.processes() - {sleeper}
        for process in frozen:
            process.suspend()
    sleeper.kill()  # its agent has only to reply
    fleet.merges(n)
    merged = site.git("rev-parse", "main")
    for process in frozen:
        process.resume()
    fleet.until("SELECT 1 FROM tickets_event WHERE text LIKE '%had not pushed%'")

    assert fleet.runs(n, "develop") == ["ash", "birch"]
    assert site.git("rev-parse", "main") == merged and "STALE" not in site.files()
    assert [pull.state for pull in site.pulls()] == ["merged"]
    assert fleet.sql("SELECT name FROM tickets_worker WHERE serving ORDER BY id") == ["main", "ash", "birch"]


def test_a_worker_joins_before_serve_outlasts_a_restart_of_the_database_and_follows_its_settings(site, fleet, postgres):
    ash = fleet.machine("ash")
    ash.launch(args=["worker", "--name", "ash"])
    until("it waits", lambda: "Waiting for `forgeweb serve`" in ash.log.read_text(), PATIENCE)
    fleet.main.start()
    fleet.until("SELECT 1 FROM tickets_worker WHERE name = 'ash' AND ticked_at IS NOT NULL")
    assert fleet.sql("SELECT public_key || sealed_key FROM tickets_worker") == ["", ""]

    postgres.stop()
    postgres.start()
    fleet.merges(site.issue(labels=[READY]))
    assert not fleet.sql("SELECT text FROM tickets_event WHERE kind = 'trouble'")

    fleet.main.process.terminate()
    fleet.main.process.wait()
    fleet.main.env["FORGE_DAILY_USD"] = "7.5"
    fleet.main.serve()
    until("it has joined again", lambda: ash.log.read_text().count("ash is running") == 2, PATIENCE)
    assert "7.5" in (ash.home / "worker.json").read_text()
    ash.process.send_signal(signal.SIGTERM)
    assert ash.process.wait(PATIENCE) == 0
    until("nothing is left running", lambda: not ash.processes())


def test_each_wrong_way_to_join_is_refused_in_one_line(fleet):
    fleet.main.serve()
    fleet.join("ash")
    other, ash = fleet.machine("other"), fleet.workers["ash"]

    def refusal(machine, *args, **env):
        done = machine.attempt(*args, **env)
        [line] = (done.stdout + done.stderr).splitlines()
        assert done.returncode
        return line

    assert "needs PostgreSQL" in refusal(other, "worker", "--name=birch", DATABASE_URL="")
    assert "pick another" in refusal(other, "worker", "--name=Main")
    assert "ash is already running" in refusal(other, "worker", "--name=ash")
    assert "main is already running" in refusal(other, "serve", "--port", other.port)
    assert "belongs to the worker ash" in refusal(ash, "serve", "--port", other.port)
    fleet.sql("INSERT INTO django_migrations (app, name, applied) VALUES ('tickets', '9999_later', now())")
    assert "Upgrade Forge here" in refusal(other, "worker", "--name=birch")
    assert ash.process.wait(PATIENCE) and "Upgrade Forge here" in ash.log.read_text()
