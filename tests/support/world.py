"""Forge in the test's own process, stepped by hand on a clock that the test moves.

Git and the host are real, and each run of the agent is a shell script. In a test that is marked `sandboxed`, agents and
gates also run under the keeper and bubblewrap.
"""

import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import connection

from tests.support.sites import READY
from tickets.engine import runner, scheduler
from tickets.models import Job, Ticket, Worker
from tickets.owner import actions, projects
from tickets.runtime import jobs, paths

AGENT = """\
cd_back=$PWD; cd "$(dirname "$0")"; prompt=$(cat)
n=$(printf '%s' "$prompt" | sed -n 's/^<ticket number="\\([0-9]*\\)">$/\\1/p' | head -n 1)
count=$(ls | grep -c "^prompt-$FORGE_ROLE-$n-")
printf '%s' "$prompt" > "prompt-$FORGE_ROLE-$n-$count"
for script in "$FORGE_ROLE-$n-$count" "$FORGE_ROLE-$n-last" "$FORGE_ROLE"; do [ -f "$script" ] && break; done
script=$PWD/$script; cd "$cd_back"; . "$script"
"""
FEATURE = 'echo "echo $n" > src/f$n.sh; echo "[ \\$(sh src/f$n.sh) = $n ]" > tests/test_f$n.sh'
APPROVE = "echo 'VERDICT: approve'"


def does(shell=FEATURE, commit="feat: add f$n", body="Adds the feature."):
    """One developer run. `$n` is the ticket's number."""
    return f'{shell}\necho "COMMIT: {commit}"; echo "PR-BODY: {body}"'


def asks(question, shell="true"):
    return f"{shell}\necho 'NEEDS-HUMAN: {question}'; echo 'OPTION: Yes'; echo 'OPTION: No'"


def answers(text, shell="true"):
    """One developer run that has words for a person."""
    return f"{shell}\ncat <<'END'\nANSWER: {text}\nEND"


def rejects(*defects):
    return "echo 'VERDICT: request-changes'; " + "; ".join(f"echo '- {defect}'" for defect in defects)


def decides(decision):
    return f"echo 'DECISION: {decision}'"


def plans_out(*tickets, goal="It works."):
    """One planner run. Each ticket is a title and the places of those that it depends on."""
    lines = [
        f"TICKET: {title}\nGOAL: {goal}\nCRITERION: It is tested\nDONE: The gates pass\nDEPENDS: {needs}\n"
        for title, needs in tickets
    ]
    return f"cat <<'END'\nPLAN: Orders\n{''.join(lines)}END"


class Clock(datetime):
    ahead = timedelta()

    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + cls.ahead


@dataclass
class Build:
    branch: str
    sha: str
    state: str


class World:
    def __init__(self, site, folder):
        self.site, self.folder, self.builds, self.project = site, folder, [], None
        self.ci_runs = lambda branch: True
        folder.mkdir()
        (folder / "agent.sh").write_text(AGENT)
        for role, script in {
            "develop": does(),
            "docs": does("true", "docs: nothing to add"),
            "plan": plans_out(("Parse", ""), ("Store", "1"), ("Show", "2")),
            "retrospect": "echo 'LESSON: Name each test after its feature.'",
            "review": APPROVE,
            "triage": decides("human Only you can say."),
        }.items():
            (folder / role).write_text(script)

    def start(self, name="app", /, **settings):
        values = {
            "agent_command": f"sh {self.folder}/agent.sh",
            **dict.fromkeys(("dev_agent", "review_agent", "triage_agent"), "command"),
            "sandbox_paths": f"{self.folder}:rw",
            "gates": "sh check.sh",
            "merge": "auto",
            "ci_settle_seconds": 0,
            "poll_seconds": 3,
            **settings,
        }
        values = {name: str(value) for name, value in values.items() if value is not None}
        self.project, _ = projects.add(name, self.site.source, self.site.kind, self.site.token, values)
        self.restart()
        return self

    def restart(self):
        jobs.start_afresh(Worker.here())

    def set(self, **settings):
        projects.change(self.project, {name: str(value) for name, value in settings.items()}, "owner")

    # What people and agents do

    def issue(self, body="Goal: add a feature.", title="Add a feature", labels=(), **scripts):
        """A ready ticket. Each role's script is a list with an entry for each run, and the last one repeats."""
        if "users" in self.site.features:
            n = self.site.issue(title, body, labels=[*labels, READY])
        else:
            n = actions.add_ticket(self.project, title, body, "owner").number
            for label in labels:
                self.site.label(n, label)
        return self.script(n, **scripts)

    def script(self, n="", **scripts):
        """The planner and the retrospective have no ticket's number."""
        for role, runs in scripts.items():
            for index, script in [*enumerate(runs), ("last", runs[-1])]:
                (self.folder / f"{role}-{n}-{index}").write_text(script)
        return n

    def owner(self, action, n, *words, **options):
        action(self.ticket(n), *words, "owner", **options)

    # What there is to see

    def ticket(self, n):
        return self.project.issues.filter(number=n).first()

    def prompts(self, role, n=""):
        files = self.folder.glob(f"prompt-{role}-{n}-*")
        return [path.read_text() for path in sorted(files, key=lambda path: int(path.name.rpartition("-")[2]))]

    def roles(self, n):
        return list(self.ticket(n).runs.order_by("id").values_list("role", flat=True))

    def events(self, n):
        return "\n".join(self.ticket(n).events.order_by("id").values_list("text", flat=True))

    def worktree(self, n):
        return paths.folder("worktrees", self.project.name, n)

    def pull(self, n):
        return self.site.pulls(f"feat/{n}")[-1]

    # Time passing

    def step(self):
        """One tick and its steps. When nothing is due, the clock moves on."""
        scheduler.tick()
        queued = list(Job.objects.filter(claimed=False).order_by("id").values_list("pk", flat=True))
        for job_id in queued:
            runner.run(job_id)
        self.run_ci()
        if not queued:
            self.wait(1)

    def wait(self, seconds):
        Clock.ahead += timedelta(seconds=seconds)

    def idle(self, seconds=10):
        end = Clock.ahead + timedelta(seconds=seconds)
        self.until(lambda: Clock.ahead >= end)

    def until(self, condition, steps=400):
        for _ in range(steps):
            if result := condition():
                return result
            self.step()
        tickets = [(t.number, t.status, t.reason, t.error) for t in Ticket.objects.all()]
        raise AssertionError(f"It never happened. Tickets: {tickets}")

    def until_due(self, step, n):
        """Stops with that step queued and not begun, and returns its job."""

        def queued():
            scheduler.tick()
            return Job.objects.filter(step=step, ticket__number=n).first()

        return self.until(queued)

    @contextmanager
    def running(self, job):
        """Runs the job beside the test."""
        thread = threading.Thread(target=lambda: (runner.run(job.pk), connection.close()))
        thread.start()
        try:
            yield
        except BaseException:
            Job.objects.update(stop_asked=True)
            raise
        finally:
            thread.join()

    def reaches(self, n, status):
        self.until(lambda: (ticket := self.ticket(n)) and ticket.status == status)
        return self.ticket(n)

    def settles(self, n, status):
        """It has the status, the host has been told, and its worktree is gone."""
        self.reaches(n, status)
        self.until(lambda: not self.ticket(n).writes.exists() and not self.worktree(n).exists())
        return self.ticket(n)

    def lands(self, n):
        """Holds the ticket to what every merge promises."""
        self.settles(n, "merged")
        assert self.site.is_closed(n)
        assert len(self.site.pulls(f"feat/{n}")) == 1
        assert "failure" not in [build.state for build in self.builds if build.branch == "main"]
        if "ci" in self.site.features and self.ticket(n).project.ci == "host":
            assert Build(f"feat/{n}", self.ticket(n).pulls.get().head, "success") in self.builds

    def run_ci(self):
        """Builds each new head. `src/ci-only-fault` fails here and passes the gate."""
        if "ci" not in self.site.features:
            return
        for line in self.site.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        ).splitlines():
            branch, sha = line.split()
            if self.ci_runs(branch) and not any((build.branch, build.sha) == (branch, sha) for build in self.builds):
                check = f'cd "$(mktemp -dp {self.folder})" && git --git-dir={self.site.git_dir} archive {sha} | tar x'
                check += " && sh check.sh && if [ -e src/ci-only-fault ]; then echo ci-only-fault is there; false; fi"
                done = subprocess.run(
                    f"export GIT_CONFIG_NOSYSTEM=1; {check}", shell=True, capture_output=True, text=True
                )
                self.builds.append(Build(branch, sha, "failure" if done.returncode else "success"))
                self.site.set_status(sha, "ci/build", self.builds[-1].state, done.stdout.strip())
