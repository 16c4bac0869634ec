"""Works out what a repository still lacks. It reads the host and Forge's clone, and changes neither."""

import re
from collections.abc import Iterator

from agents.git import history
from agents.secrets.detection import scrub
from tickets.core.evidence import EXEMPTING_LABELS
from tickets.core.lifecycle import Status, status_label
from tickets.errors import Refused, refusing
from tickets.hosts.base import BadToken, HostError, PullState, Unavailable
from tickets.hosts.registry import host_of
from tickets.models import Project
from tickets.runtime import paths
from tickets.shipping.bootstrap import catalogue, workflows
from tickets.shipping.bootstrap.changes import (
    BRANCH,
    AddFile,
    BootstrapPlan,
    ChangeSettings,
    CreateBranch,
    CreateLabels,
    Follow,
    Item,
    Propose,
    Protect,
    State,
    to_do,
)
from tickets.shipping.bootstrap.content import FileTexts

DEVELOP = "develop"
DEPENDABOT = "dependabot[bot]"
PRIORITY_LABELS = ("priority:high", "priority:low")
ON_A_FOLDER = "Labels, templates, CI, dependency updates and protection: a folder has none. Forge runs the gates."


def plan(project: Project, *, develop: bool) -> BootstrapPlan:
    with refusing():
        return BootstrapPlan(tuple(BootstrapPlanner(project, develop).items()))


class BootstrapPlanner:
    """Compares the repository with what bootstrap sets up. `items` gives the plan's lines."""

    def __init__(self, project: Project, develop: bool) -> None:
        self.project, self.host, self.clone = project, host_of(project), paths.clone_of(project)
        self.default = self.host.repository().default_branch
        self.base, self.target, self.wants_develop = project.base, project.promote_to, develop
        if develop and not (self.base == DEVELOP and self.target):
            if self.default == DEVELOP:
                raise Refused(f"{DEVELOP} is the default branch. Leave out --develop, and set promote_to instead.")
            self.base, self.target = DEVELOP, self.default
        self.branches = tuple(dict.fromkeys(filter(None, (self.base, self.target))))
        names = list(dict.fromkeys([*self.branches, self.default, BRANCH]))
        self.tips = dict(zip(names, self.clone.fetch(*names), strict=True))
        self.lacks_develop = develop and not self.tips[DEVELOP]
        if self.lacks_develop:
            self.tips[DEVELOP] = self.tips[self.default]
        for branch in self.branches:
            if not self.tips[branch]:
                raise Refused(f"{project.source} has no branch {branch}. Push it, or change the project's settings.")
            if not re.fullmatch(r"[\w./-]+", branch):
                raise Refused(f"CI would misread the branch name {branch}. Use letters, digits and . / - _ only.")
        self.content = self._content()

    def items(self) -> Iterator[Item]:
        yield from self._develop()
        if not self.host.has_ci:
            yield Item(State.SKIPPED, ON_A_FOLDER)
            return
        yield self._labels()
        yield from self._files_and_protection()

    def _develop(self) -> Iterator[Item]:
        if self.lacks_develop:
            yield to_do(f"Create the branch {DEVELOP} from {self.default}.", CreateBranch(DEVELOP, self.tips[DEVELOP]))
        if (self.base, self.target) != (self.project.base, self.project.promote_to):
            yield _setting(base=self.base, promote_to=self.target)
        elif self.wants_develop:
            yield Item(State.IN_PLACE, f"Changes go to {self.base}, which is promoted to {self.target}.")

    def _labels(self) -> Item:
        statuses = [status_label(status) for status in Status if status != Status.BACKLOG]
        wanted = {name.casefold(): name for name in (self.project.ready_label, *statuses)}
        wanted |= {name: name for name in (*EXEMPTING_LABELS, *PRIORITY_LABELS)}
        present = {name.casefold() for name in self.host.labels()}
        if missing := tuple(name for key, name in wanted.items() if key not in present):
            return to_do(f"Create the labels {', '.join(missing)}.", CreateLabels(missing))
        return Item(State.IN_PLACE, "The labels.")

    def _files_and_protection(self) -> Iterator[Item]:
        """The files, their pull request, and the protection that depends on both."""
        tip = self.tips[self.base]
        # A file that only another branch has would conflict with a new one at a promotion.
        commits = filter(None, (self.tips[branch] for branch in (self.default, *self.branches[::-1])))
        commit_of = {path: commit for commit in commits for path in self._paths(commit)}
        new: list[catalogue.BootstrapFile] = []
        kept: list[str] = []
        for file in catalogue.files_for(self.content, commit_of):
            if existing := file.existing_equivalent(
                commit_of, lambda path: self.clone.read(commit_of[path], path) or ""
            ):
                kept.append(existing)
                yield Item(State.IN_PLACE, f"{existing} is kept as it is, for {file.purpose}.")
            else:
                new.append(file)
        yield from self._skipped()

        pull = None if self.lacks_develop else self.host.find_pull(BRANCH, self.base)
        advice = list(self._advice(new))
        ci_texts = [self.clone.read(tip, path) or "" for path in kept if catalogue.is_ci(path)]
        needs_no_push = pull and (not new or self._branch_has(new) or self._branch_has_other_authors())
        if pull and needs_no_push:
            yield Item(State.IN_PLACE, f"Pull request {pull.number} is open: {pull.url}")
            ci_texts += [self.clone.read(self.tips[BRANCH], f.path) or "" for f in new if catalogue.is_ci(f.path)]
        elif new:
            yield from self._proposal(new, advice, pull.number if pull else 0)
            ci_texts += [file.text for file in new if catalogue.is_ci(file.path)]
        yield from self._protection(ci_texts)
        is_followed = pull and self.project.pulls.filter(number=pull.number, state=PullState.OPEN).exists()
        if (pull or new) and not is_followed:
            yield to_do("Follow the pull request through CI to its merge.", Follow(pull))
        yield from (Item(State.FOR_YOU, line) for line in advice)

    def _paths(self, commit: str) -> list[str]:
        return self.clone.git.names("ls-tree", "-r", "--name-only", commit)

    def _content(self) -> FileTexts:
        project, tip, gates = self.project, self.tips[self.base], self.project.gate_commands
        gates += [gate.command for gate in project.gates_by_package if self.clone.git.resolve(f"{tip}:{gate.folder}")]
        setup = project.setup.replace("\r\n", "\n").strip()
        commands = tuple(filter(None, [setup, *gates])) if gates else ()
        files = set(self._paths(tip))
        seconds, is_conventional = project.gate_timeout_seconds, not project.has_plain_commits
        return FileTexts(project.host, self.default, self.branches, commands, seconds, files, is_conventional)

    def _skipped(self) -> Iterator[Item]:
        if not self.content.commands:
            yield Item(State.SKIPPED, "The build job: the project has no gates. Set them, and bootstrap again.")
        if self.project.has_plain_commits:
            yield Item(State.SKIPPED, "The title check and Release Please: they need Conventional Commits.")
        elif self.project.host != "github":
            yield Item(State.SKIPPED, "Release Please: it runs only on GitHub. Forge can cut the releases itself.")

    def _advice(self, new: list[catalogue.BootstrapFile]) -> Iterator[str]:
        project = self.project
        if any(catalogue.is_ci(file.path) for file in new):
            if project.host != "github":
                label = " with the label ubuntu-latest" if project.host == "gitea" else ""
                yield f"Have a Docker runner{label} online. Nothing merges until the required checks have run."
            if project.environment or project.copy_files:
                yield "Give CI what the gates need from the settings env and copy_files. Neither is committed."
            if project.ci == Project.CISource.GATES:
                yield "Set ci=host, so that Forge waits for these checks and repairs what they find."
        yield from (file.advice for file in new if file.advice)
        if new and self.base != self.default:
            yield f"Promote once it has merged. Issue templates and dependency bots are read from {self.default}."

    def _branch_has(self, files: list[catalogue.BootstrapFile]) -> bool:
        return all(self.clone.read(self.tips[BRANCH], file.path) == file.text for file in files)

    def _branch_has_other_authors(self) -> bool:
        tip = self.tips[BRANCH]
        return bool(tip) and history.is_shared(history.commits(self.clone, tip, self.tips[self.base]))

    def _proposal(self, new: list[catalogue.BootstrapFile], advice: list[str], number: int) -> Iterator[Item]:
        if self._branch_has_other_authors():
            raise Refused(f"Somebody has committed on {BRANCH}. Merge or delete that branch.")
        if any(scrub(command) != command for command in self.content.commands):
            raise Refused("A gate or the set-up holds a secret, which CI's file would publish. Move it to `env`.")
        files = tuple(AddFile(file.path, file.text) for file in new)
        yield from (to_do(f"Add {file.path}, for {file.purpose}.", add) for file, add in zip(new, files, strict=True))
        if any("dependabot" in file.path for file in new) and not self.project.dependency_bots:
            yield _setting(dependency_bots=DEPENDABOT)
        description = ["This adds:\n", *(f"- `{file.path}`, for {file.purpose}" for file in new)]
        description += ["\nLeft to you:\n", *(f"- {line}" for line in advice)] if advice else []
        change = Propose(self.base, self.tips[self.base], self.tips[BRANCH], files, "\n".join(description))
        verb = f"Update pull request {number}" if number else "Open a pull request"
        yield to_do(f"{verb} with these files, from {BRANCH} into {self.base}.", change)

    def _protection(self, ci_texts: list[str]) -> Iterator[Item]:
        if obstacle := self.host.why_no_ci():
            yield Item(State.FOR_YOU, f"{obstacle} Nothing merges until the required checks have run.")
        for branch in self.branches:
            checks = tuple(workflows.checks(self.project.host, ci_texts, branch))
            is_new = self.lacks_develop and branch == DEVELOP
            try:  # for a branch that does not exist yet, this only checks that the token may protect branches
                is_strict = self.host.is_strict(self.default if is_new else branch, checks) and not is_new
            except (Unavailable, BadToken):
                raise
            except HostError as error:
                yield Item(State.SKIPPED, f"Protection of {branch}: {error}")
                continue
            if is_strict:
                yield Item(State.IN_PLACE, f"{branch} is protected: {self._rules(checks)}.")
            else:
                yield to_do(f"Protect {branch}: {self._rules(checks)}.", Protect(branch, checks))
            if not checks:
                yield Item(State.FOR_YOU, f"Require your own CI's checks on {branch}. Forge cannot tell which report.")

    def _rules(self, checks: tuple[str, ...]) -> str:
        rules = "pull requests only, no force push"
        if self.project.host == "gitlab":
            pipelines = " and a green pipeline" if checks else ""
            return f"{rules}, and in the whole project an up-to-date branch{pipelines}"
        return f"{rules}, up to date, and green on {', '.join(checks)}" if checks else rules


def _setting(**values: str) -> Item:
    pairs = " and ".join(f"{name}={value}" for name, value in values.items())
    return to_do(f"Set {pairs}.", ChangeSettings(tuple(values.items())))
