"""What `project add` tells the owner of a repository, and which settings its history and rules propose."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from django.conf import settings

from agents.git.clone import Clone
from agents.sandbox import restriction_problem
from tickets.changes import push_rules, recipes
from tickets.core.text import is_conventional
from tickets.hosts.base import Pull, Repository
from tickets.hosts.registry import host_of
from tickets.models import Project
from tickets.owner.doubts import doubts_about
from tickets.runtime import paths
from tickets.runtime.agent_runs import agents_of
from tickets.shipping.bootstrap import catalogue, workflows

OPEN_NETWORK = "Its agents and gates can reach any host, so network=restricted is recommended."
COMMITS_READ, PULLS_READ, BASE_COMMITS_CHECKED = 30, 5, 5
FEWEST_FOR_A_HABIT = 3
OTHER_PREFIXES = ("forge/", "bot/", "forge-")
BOT = re.compile(r"\[bot\]|\b(renovate|dependabot)\b", re.IGNORECASE)
BOT_BRANCHES = ("renovate/", "dependabot/", "release-please", "revert", "forge/")


@dataclass(frozen=True)
class Advice:
    text: str
    setting: str = ""  # KEY=VALUE. Forge proposes it, and changes nothing unasked

    def as_line(self, project: Project) -> str:
        return (
            f"{self.text} Proposed: forgeweb project set {project} {shlex.quote(self.setting)}"
            if self.setting
            else self.text
        )


def advice_for(project: Project, repository: Repository, tip: str, given: Collection[str]) -> Iterator[Advice]:
    """`given` names the settings that the owner has chosen."""
    if not project.gates:
        yield Advice(f'It has no gates. Add them: forgeweb project set {project} gates="make test"')
    elif "gates" not in given:
        setup = "" if "setup" in given else "; ".join(project.recipe.setup_lines)
        after = setup and f"\nSetup proposed: {setup}"
        check = f"\nTry them now: forgeweb project check {project}"
        yield Advice(f"Gates proposed from its files: {'; '.join(project.gate_commands)}{after}{check}")
    host, clone = host_of(project), paths.clone_of(project)
    merged = host.merged_pulls(project.base)
    if project.ci == Project.CISource.HOST and (reason := why_pulls_get_no_ci(project, tip, merged)):
        yield Advice(f"{reason} Gates can take its place.", "ci=gates")
    if not (repository.can_read_rights or project.trusted_users):
        remedy = f"Name them: forgeweb project set {project} trusted_users=..."
        yield Advice(f"The token cannot see who has write access. {remedy}")
    proposals = [*_branch_prefix(project, clone, merged), *_commit_settings(project, repository, clone, tip)]
    if command := recipes.proposed_preview_command(clone, tip):
        proposals.append(Advice("Forge can show its pages before and after a change.", f"preview_command={command}"))
    yield from (advice for advice in proposals if advice.setting.partition("=")[0] not in given)
    if problem := push_rules.signing_problem(project, host):
        yield Advice(f"{problem} No ticket starts until then.")
    if "network" not in given and not restriction_problem(settings.FORGE_SANDBOX):
        yield Advice(f"{OPEN_NETWORK} Find the hosts that it needs: forgeweb project check {project} --learn")
    missing = [agent.missing() for agent in agents_of(project).values()]
    yield from map(Advice, dict.fromkeys(filter(None, [*missing, *doubts_about(project, given)])))


def why_pulls_get_no_ci(project: Project, tip: str, merged: Sequence[Pull]) -> str:
    """Empty if they seem to get some. `merged` are the last that were merged into the base."""
    host, clone = host_of(project), paths.clone_of(project)
    if any(host.checks(pull.head, pull.number) for pull in merged[:PULLS_READ]):
        return ""
    files = list(filter(catalogue.is_ci, clone.git.names("ls-tree", "-r", "--name-only", tip)))
    is_set_up = any(workflows.may_run_on_pulls(path, clone.read(tip, path) or "") for path in files)
    if len(merged) >= FEWEST_FOR_A_HABIT or (merged and not is_set_up):
        return f"No CI was seen on the last pull requests that were merged into {project.base}."
    if is_set_up:
        return ""
    if files:
        return f"No CI was seen for pull requests: none starts {', '.join(files[:3])}."
    recent = clone.git("rev-list", "--first-parent", f"-{BASE_COMMITS_CHECKED}", tip).split()
    return "" if any(map(host.checks, recent)) else f"No CI was seen on {project.base}."


def _branch_prefix(project: Project, clone: Clone, merged: Sequence[Pull]) -> Iterator[Advice]:
    branches = [pull.branch for pull in merged if not pull.branch.startswith(BOT_BRANCHES)]
    prefixes = Counter(found[0] for branch in branches if (found := re.match(r"[\w-]+/", branch, re.ASCII)))
    usual = [prefix for prefix, count in prefixes.items() if _is_habit(count, len(branches))]
    other = clone.branch_in_the_way(f"{project.branch_prefix}N")
    candidates = [*usual, *(OTHER_PREFIXES if other else ())]
    free = (name for name in candidates if name != project.branch_prefix and not clone.branch_in_the_way(f"{name}N"))
    if prefix := next(free, ""):
        clash = f"No ticket can start: git cannot make {project.branch_prefix}N while there is a branch named {other}."
        yield Advice(clash if other else f"Most of its branches start with {prefix}.", f"branch_prefix={prefix}")


def _commit_settings(project: Project, repository: Repository, clone: Clone, tip: str) -> Iterator[Advice]:
    log = clone.git.names("log", "--no-merges", f"-{COMMITS_READ}", "--format=%an <%ae>%n%B", tip)
    messages = [message for author, _, message in (entry.partition("\n") for entry in log) if not BOT.search(author)]
    if _is_habit(sum(not is_conventional(message.partition("\n")[0]) for message in messages), len(messages)):
        yield Advice(f"Most commits on {project.base} are not Conventional Commits.", "commit_style=plain")
    if repository.requires_sign_off or clone.read(tip, ".github/dco.yml") is not None:
        yield Advice("Its rules ask for a sign-off on commits.", "sign_off=on")
    elif _is_habit(sum("\nSigned-off-by: " in message for message in messages), len(messages)):
        yield Advice(f"Most commits on {project.base} are signed off.", "sign_off=on")


def _is_habit(count: int, total: int) -> bool:
    return count >= FEWEST_FOR_A_HABIT and count > total / 2
