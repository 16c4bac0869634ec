"""Kills Forge at random while it works on a real Gitea, and checks that each ticket is merged exactly once.

Run it with `make chaos`. The seed fixes the lost replies, the blows and their spacing, but not what each one hits.
"""

import argparse
import contextlib
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import django
import psutil
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.support.ci import FAULT  # noqa: E402
from tests.support.gitea import running_gitea  # noqa: E402
from tests.support.gitea_site import GiteaSite  # noqa: E402
from tests.support.served import Served, kill_at_once  # noqa: E402
from tests.support.sites import READY  # noqa: E402
from tests.support.waiting import until  # noqa: E402
from tickets.models import AgentRun, HostWrite, Ticket  # noqa: E402

AGENT = Path(__file__).parent / "support/chaos_agent.sh"
PLOTS = ["plain", "red", "conflict", "rejected", "conflict", "question", "plain", "plain"]
LOSABLE = [r"/pulls$", r"/merge$", r"/comments$", r"/git-receive-pack$"]
STUCK_SECONDS = 180  # without a merge, once the blows are over


class Chaos:
    def __init__(self, site, forge, seed):
        self.site, self.forge, self.random = site, forge, random.Random(seed)
        self.aim = random.Random(seed)  # apart, since how often it is drawn from depends on timing
        self.plots, self.answered, self.blows, self.faults = {}, set(), Counter(), 0

    def run(self, tickets, kills, train):
        budgets = {"conflict_fixes": tickets, "ticket_runs": 100}
        self.forge.start(agent="command", agent_command=f"sh {AGENT}", merge_train=train, **budgets)
        blows = [self.kill_serve, self.kill_a_worker, self.kill_an_agent, self.kill_everything]
        for done in range(kills):
            while len(self.plots) < min(tickets, 3 + tickets * done / kills):
                self.open_issue()
            blow = self.random.choice(blows)
            time.sleep(self.random.uniform(0, 4))
            self.answer_questions()
            blow()
        while len(self.plots) < tickets:
            self.open_issue()
        self.let_it_finish()

    def open_issue(self):
        plot = PLOTS[len(self.plots) % len(PLOTS)]
        self.plots[self.site.issue(body=f"plot: {plot}", labels=[READY])] = plot
        for path in self.random.sample(LOSABLE, 2):
            self.site.proxy.lose_reply("POST", path)
            self.faults += 1

    def answer_questions(self):
        for n, plot in self.plots.items():
            if plot == "question" and n not in self.answered and self.site.bot_comments(n):
                self.site.comment(n, "Go ahead")
                self.answered.add(n)

    # Blows

    def kill_serve(self):
        self.forge.crash()
        until("nothing outlives serve", lambda: not self.forge.processes(), 10)
        self.blows["serve"] += 1
        self.forge.serve()

    def kill_everything(self):
        self.forge.power_cut()
        self.blows["everything"] += 1
        self.forge.serve()

    def kill_a_worker(self):
        """A busy one, if there is any. Otherwise any process of the cluster."""
        cluster = self.forge.cluster()
        workers = cluster.children()
        busy = [worker for worker in workers if _children(worker)]
        kill_at_once([self.aim.choice(busy or [cluster, *workers])])
        self.blows["a worker"] += 1

    def kill_an_agent(self):
        """An agent or a gate, or its keeper. A worker stands in when none shows up."""
        for _ in range(40):
            steps = [child for worker in _children(self.forge.cluster()) for child in _children(worker)]
            if keepers := [child for child in steps if _is_keeper(child)]:
                keeper = self.aim.choice(keepers)
                kill_at_once([self.aim.choice([keeper, *_children(keeper) * 2])])
                self.blows["an agent"] += 1
                return
            time.sleep(0.05)
        self.kill_a_worker()

    # The end

    def let_it_finish(self):
        def merged():
            self.answer_questions()
            time.sleep(0.5)
            return Ticket.objects.filter(kind="issue", status="merged").count()

        while (so_far := merged()) < len(self.plots):
            until("another ticket is merged", lambda: merged() > so_far, STUCK_SECONDS)
        until("the host has been told everything", lambda: not HostWrite.objects.exists(), STUCK_SECONDS)
        until("worktrees/ is empty", lambda: not list(self.forge.home.glob("worktrees/*/*")))
        self.forge.process.terminate()
        assert self.forge.process.wait(30) == 0
        until("nothing is left running", lambda: not self.forge.processes(), 10)

    def check(self):
        site, pulls = self.site, self.site.pulls()
        files = site.files()
        for n, plot in self.plots.items():
            which, ticket = f"ticket {n} ({plot})", self.forge.ticket(n)
            own = [pull for pull in pulls if pull.branch == ticket.branch]
            has_ridden = ticket.pulls.filter(rides__train__state="merged").exists()
            assert [pull.state for pull in own] == ["closed" if has_ridden else "merged"] and site.is_closed(n), which
            assert len(site.git("log", "--format=%h", "main", "--", f"src/f{n}.sh").split()) == 1, which
            assert f"tests/test_f{n}.sh" in files and (f"src/polish{n}" in files) == (plot == "rejected"), which
            assert self.forge.ci.of(ticket.branch)[-1].state == "success", which
            assert len(site.bot_comments(n)) == (plot == "question"), which
            comments = site.bot_comments(own[0].number, on_pull=True)
            assert len(set(comments)) == len(comments), which
            assert sum("needs polish" in comment for comment in comments) == (plot == "rejected"), which
            spent = (ticket.dev_attempts_used, ticket.gate_fixes_used, ticket.resumes_used, ticket.review_rounds_used)
            assert spent == (1, 0, 0, plot in ("red", "rejected")), f"{which} has spent {spent}"
        if conflicting := sorted(f"f{n}" for n, plot in self.plots.items() if plot == "conflict"):
            assert sorted(site.git("show", "main:CHANGES").split()) == conflicting
        trains = [pull for pull in pulls if "forge-train" in pull.branch]
        assert len(pulls) == len(self.plots) + len(trains) and FAULT not in files
        assert "open" not in [pull.state for pull in trains]
        assert {build.state for build in self.forge.ci.of("main")} == {"success"}, "main was red"
        assert site.branches() == ["main"]
        assert not list(self.forge.home.glob("rescued/*")), "a worktree was taken for an orphan"
        assert "Traceback" not in self.forge.log.read_text()

    def summary(self):
        blows = ", ".join(f"{target} {count}" for target, count in self.blows.most_common())
        resumed, trains = AgentRun.objects.filter(mode="idle-resume").count(), Ticket.objects.filter(kind="train")
        return (
            f"{len(self.plots)} tickets, each merged once. Nothing is left running or in worktrees/.\n"
            f"{self.blows.total()} kills: {blows}. {self.faults - len(self.site.proxy.faults)} lost replies.\n"
            f"{AgentRun.objects.count()} agent runs, {resumed} of them resumed. "
            f"{trains.count()} merge trains, of which {trains.filter(status='merged').count()} landed."
        )


def _children(process):
    with contextlib.suppress(psutil.Error):
        return process.children()
    return []


def _is_keeper(process):
    with contextlib.suppress(psutil.Error):
        return "agents.keeper" in process.cmdline()
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--tickets", type=int, default=30)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--train", type=int, default=1, help="merge_train")
    options = parser.parse_args()
    binary = shutil.which("gitea") or sys.exit("gitea is not on PATH (conda-forge has it).")
    folder, started = Path(tempfile.mkdtemp(prefix="forge-chaos-")).resolve(), time.monotonic()
    print(f"Seed {options.seed}. After a failure, the log and the data stay in {folder}.", flush=True)

    call_command("migrate", verbosity=0)
    with running_gitea(binary) as server:
        site = GiteaSite(server, folder / "site")
        with Served(site, folder / "forge") as forge:
            chaos = Chaos(site, forge, options.seed)
            try:
                chaos.run(options.tickets, options.kills, options.train)
                chaos.check()
            except BaseException:
                print(forge.story())
                django.db.connection.cursor().execute("VACUUM INTO %s", [str(forge.home / "forge.sqlite3")])
                raise
    print(f"{chaos.summary()} It took {time.monotonic() - started:.0f} s.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
