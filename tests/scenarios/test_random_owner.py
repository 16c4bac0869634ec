"""An owner moves at random between Forge's steps. Only judged changes land, and "merged" is always true.

The oracle reads git and the reviewer's prompts, and of Forge's rows only each ticket's status and merge commit.
`RANDOM_OWNER_SEEDS` is the number of seeds; `make chaos` runs many.
"""

import os
import random
import re
import subprocess
from collections import defaultdict
from functools import cache

import pytest

from tests.support.git import git
from tests.support.world import does
from tickets.engine import runner, scheduler
from tickets.models import Job
from tickets.owner import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local", "gitea")]
SEEDS = range(int(os.environ.get("RANDOM_OWNER_SEEDS", 2)))
MOVES, TICKETS = 14, 3
FILES = {f"lib/{name}.txt": "".join(f"{name} {line}\n" for line in range(12)) for name in "ab"}
FILES["lib/c.bin"] = "\0\1\2\3\4\5c\n"

# `at` finds a file wherever it has been moved. Each edit may run twice, so a repair is the same edit again.
AT = 'at() { mkdir -p lib; find . -name "$1" -not -path "./.git/*" | grep -m 1 . || echo "lib/$1"; }'
RESOLVE = r"""find . -name '*.txt' -exec sed -i -E '/^(<{7}|={7}|>{7}|\|{7})/d' {} +"""
EDITS = {
    "add": "echo ticket-$n > src/ticket-$n.txt",
    "add to a folder": 'echo ticket-$n > "$(dirname "$(at a.txt)")/ticket-$n.txt"',
    "edit": 'grep -qs ticket-$n "$(at a.txt)" || echo ticket-$n >> "$(at a.txt)"',
    "edit a binary": r"""grep -qs ticket-$n "$(at c.bin)" || printf '\0\1\2\3\4\5ticket-%s\n' $n >> "$(at c.bin)" """,
    "rename": 'mkdir -p ticket-$n; [ -f ticket-$n/b.txt ] || mv "$(at b.txt)" ticket-$n/ || : > ticket-$n/b.txt',
    "delete": 'find . -name "only-$n.txt" -delete',
}


class Owner:
    """Makes the moves, and remembers what must stop a merge."""

    def __init__(self, world, dice):
        self.world, self.site, self.dice = world, world.site, dice
        self.edits, self.held, self.protected, self.asks = {}, set(), "", False
        self.unapproved = defaultdict(list)  # what was said since the last approval
        self.approved, self.criteria = defaultdict(list), defaultdict(list)
        self.own_tip, self.log = [], []  # the owner's commits since Forge last merged; the moves
        self._commit_has = cache(self._look_for)

    def write_tickets(self):
        for _ in range(TICKETS):
            kind = self.dice.choice([*EDITS])
            n = self.world.issue(develop=[does(f"{AT}; {RESOLVE}; {EDITS[kind]}")])
            self.edits[n] = kind
        self.site.push("main", FILES | {f"lib/only-{n}.txt": f"only {n}\n" * 9 for n in self.edits})

    def unmerged(self):
        return [n for n in self.edits if not (ticket := self.world.ticket(n)) or ticket.status != "merged"]

    def move(self):
        on_main = [self.commit, self.commit, self.amend, self.reset, self.rename, self.delete, self.edit_binary]
        others = [self.push_to_branch, self.comment, self.hold, self.add_criterion, self.change_setting]
        move, n = self.dice.choice(on_main + others), self.dice.choice(self.unmerged())
        self.log.append(f"{move.__name__} ({n})")
        move(n)

    def commit(self, n):
        name = self.dice.choice(["a.txt", "b.txt", f"only-{n}.txt", "new.txt"])
        edit = self.dice.choice(
            [f'echo "$mark" >> "$(at {name})"', f'touch "$(at {name})"; sed -i "1i $mark" "$(at {name})"']
        )
        self._on_main(edit)

    def amend(self, n):
        if self.own_tip:
            self._on_main('echo "$mark" > amended.txt', start=self.own_tip.pop())

    def reset(self, n):
        if self.own_tip:
            git(self.site.scratch, "checkout", "-q", "--detach", self.own_tip.pop())
            self.site.publish("+HEAD:refs/heads/main", "owner")

    def rename(self, n):
        one_file = f'mkdir "$mark"; mv "$(at {self.dice.choice(["a.txt", "c.bin"])})" "$mark" || :'
        self._on_main(
            self.dice.choice([one_file, 'mkdir -p lib; mv lib "$mark"', "mkdir -p lib vault; mv lib vault/$mark"])
        )

    def delete(self, n):
        self._on_main(f'rm -f "$(at {self.dice.choice(["a.txt", "b.txt", "c.bin"])})"')

    def edit_binary(self, n):
        self._on_main(r"""printf '\0\1\2\3\4\5%s\n' "$mark" >> "$(at c.bin)" """)

    def push_to_branch(self, n):
        if f"feat/{n}" in self.site.branches() and self.site.pulls(f"feat/{n}"):
            self.site.push(f"feat/{n}", {f"pushed-{len(self.log)}.txt": f"{len(self.log)}\n"})

    def comment(self, n):
        words, pulls = f"Do not merge, says move {len(self.log)}.", self.site.pulls(f"feat/{n}")
        if pulls and self.dice.random() < 0.5:
            self.site.comment_on_pull(pulls[-1].number, words)
        else:
            self.site.comment(n, words)
        self.unapproved[n].append(words)

    def hold(self, n):
        (self.site.unlabel if n in self.held else self.site.label)(n, "hold")
        self.held ^= {n}

    def add_criterion(self, n):
        self.criteria[n].append(f"- It meets wish {len(self.log)}.")
        self.site.edit(n, "\n".join(["Goal: add a feature.", *self.criteria[n]]))

    def change_setting(self, n):
        self.protected, self.asks = self.dice.choice(["", "vault/", "lib/"]), self.dice.random() < 0.3
        self.world.set(
            protected_paths=self.protected,
            merge="ask" if self.asks else "auto",
            merge_method=self.dice.choice(["rebase", "squash", "merge"]),
        )

    def clear_inbox(self):
        for n in self.unmerged():
            ticket = self.world.ticket(n)
            if ticket and ticket.status == "awaiting_approval":
                self.world.owner(actions.approve, n)
                self.approved[n].append(self._reviewed(n)[-1][0])
                shown = [note.text for note in ticket.notes.all()]
                self.unapproved[n] = [words for words in self.unapproved[n] if words not in shown]
                self.log.append(f"approve ({n})")

    def _on_main(self, shell, start=None):
        scratch, start = self.site.scratch, start or self.site.git("rev-parse", "main")
        git(scratch, "fetch", "-q", self.site.remote("owner"), "main")
        git(scratch, "checkout", "-q", "--detach", start)
        subprocess.run(f"{AT}; mark=move{len(self.log)}; {shell}", shell=True, cwd=scratch, check=True)
        git(scratch, "add", "-A")
        git(scratch, "commit", "-q", "--allow-empty", "-m", f"chore: {self.log[-1]}")
        self.site.publish("+HEAD:refs/heads/main", "owner")
        self.own_tip.append(start)

    def _reviewed(self, n):
        """Each change that the reviewer approved, with its prompt."""
        return [
            (essence(re.search(r"(?s)<diff>(.*)</diff>", text)[1]), text) for text in self.world.prompts("review", n)
        ]

    def check_step(self, before, unmerged):
        """`before` was the base's tip, and `unmerged` the tickets, as the step began."""
        after, merged = self.site.git("rev-parse", "main"), [n for n in unmerged if n not in self.unmerged()]
        for n in unmerged:
            assert self._commit_has(after, n) == (n in merged)
        if after != before:
            assert self.site.git("merge-base", before, after) == before
            # A merge train lands several. Each names its own commit, and together those must be all that landed.
            ends = [self.world.ticket(n).pulls.first().merge_sha for n in merged] if merged[1:] else [after]
            in_order = sorted(zip(ends, merged, strict=True), key=lambda end: self._depth(end[0]))
            for end, n in in_order:
                self._check_landing(n, self.site.git("diff", "-M", before, end))
                before = end
            assert not self.site.git("diff", before, after)
            self.own_tip.clear()

    def _depth(self, commit):
        return int(self.site.git("rev-list", "--count", commit))

    def _check_landing(self, n, diff):
        change, paths = essence(diff), " ".join(re.findall(r"(?m)^diff --git (.*)", diff))
        prompts = [prompt for seen, prompt in self._reviewed(n) if seen == change]
        assert prompts, "no reviewer saw this change"
        is_asked = self.asks or (self.protected and re.search(f"/{self.protected}", paths))
        assert change in self.approved[n] or not is_asked, "the owner did not approve this change"
        assert all(wish in prompts[-1] for wish in self.criteria[n]), "no reviewer saw a criterion"
        assert all(words in self.world.prompts("develop", n)[-1] for words in self.unapproved[n]), (
            "a comment was missed"
        )
        assert n not in self.held and not re.search(r"(?m)^\+(<{7}|>{7})", diff)

    def _look_for(self, commit, n):
        files = self.site.files(commit)
        if self.edits[n] == "delete":
            return not any(path.endswith(f"only-{n}.txt") for path in files)
        return any(f"ticket-{n}" in path + self.site.git("show", f"{commit}:{path}") for path in files)


def essence(diff):
    """Which files and lines it changes, wherever those lines stand."""
    return sorted(re.findall(r"(?m)^(?:diff --git |[+-](?![+-])).*", diff))


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] if seed else []) for seed in SEEDS])
@pytest.mark.parametrize("train", [1, 8])
def test_only_judged_changes_land(world, seed, train, request):
    dice = random.Random(f"{world.site.kind}-{seed}")
    owner = Owner(world.start(conflict_fixes=20, ticket_runs=200, merge_train=train), dice)
    request.addfinalizer(lambda: print(owner.edits, *owner.log, *map(world.events, owner.edits), sep="\n"))
    owner.write_tickets()
    moves = 0
    for _ in range(400):
        scheduler.tick()
        jobs = list(Job.objects.filter(claimed=False).order_by("id"))
        for job in jobs:
            # Most moves are spent while a pull request is open, where they can do harm.
            while moves < MOVES and owner.unmerged() and dice.random() < (0.65 if job.step == "merge" else 0.2):
                owner.move()
                moves += 1
            before, unmerged = world.site.git("rev-parse", "main"), owner.unmerged()
            runner.run(job.pk)
            owner.check_step(before, unmerged)
        world.run_ci()
        if not owner.unmerged():
            return
        if not jobs:
            owner.clear_inbox()
            for n in sorted(owner.held):
                owner.hold(n)
            world.wait(1)
    pytest.fail(f"It stalled: {[world.ticket(n).reason for n in owner.unmerged()]}")
