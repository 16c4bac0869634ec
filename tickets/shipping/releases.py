"""Cuts a release in a repository that has no Release Please: a version, notes, a tag and the host's release."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from agents.git.clone import Clone
from agents.git.runner import printable
from agents.secrets.detection import scrub
from tickets.changes import host_checks
from tickets.core import versions
from tickets.core.checks import CI, FIRST_CHECK_WITHIN, combine, describe
from tickets.core.versions import Version
from tickets.errors import NothingToDo, Refused
from tickets.hosts.registry import host_of
from tickets.models import Project, locked
from tickets.runtime import paths
from tickets.state import outbox

LONGEST_NOTES = 60_000
RELEASE_PLEASE_FILES = ("release-please-config.json", ".release-please-manifest.json")


class StillBuilding(Refused):
    pass


class Unchecked(StillBuilding):
    pass


@dataclass(frozen=True)
class Draft:
    tag: str
    sha: str
    notes: str
    is_a_guess: bool = False  # no commit says that it is a feature or a fix


def branch_of(project: Project) -> str:
    return project.promote_to or project.base


def draft(project: Project, version: str = "", sha: str = "", *, may_guess: bool = False) -> Draft:
    """What would be released, by default at the branch's tip. It changes nothing on the host.

    With `may_guess` or a `version`, any commit is enough for a release.
    """
    clone, branch = paths.clone_of(project), branch_of(project)
    (tip,) = clone.fetch(branch)
    if not (sha := sha or tip):
        raise Refused(f"There is no branch {branch}. Push it, or change the settings.")
    if _uses_release_please(clone, sha):
        raise NothingToDo(f"{project} uses Release Please, and Forge follows its pull request instead.")
    tags = _version_tags(clone)
    last = max(tags, default=None)
    if last and clone.lacks(tags[last][1]):  # it is on no branch that Forge has fetched
        with clone.exclusive():
            clone.online("fetch", "--quiet", "--no-tags", "origin", f"refs/tags/{tags[last][0]}")
    released = [f"^{commit}" for _, commit in tags.values() if clone.git.resolve(f"{commit}^{{commit}}")]
    log = clone.git.names("log", "--no-merges", "--reverse", "--format=%H %B", sha, *released)
    entries = _entries(log, is_plain=project.has_plain_commits)
    if not (entries or ((version or may_guess) and log)):
        since = f"since {tags[last][0]}" if last else "yet"
        remedy = " To release its other commits, give a version." if log else ""
        raise NothingToDo(
            f"{branch} has no feature, fix or dependency update {since}, so there is nothing to release.{remedy}"
        )
    is_a_guess, entries = not entries, entries or _entries(log, is_plain=True)
    number = Version.parse(version.strip()) if version else versions.next_version(last, entries)
    if not number or (last and number <= last):
        raise Refused(
            f"Give a version such as {versions.next_version(last, entries)}{f', above {last}' if last else ''}."
        )
    prefix = tags[last][0].rstrip("0123456789.") if last else "v"
    return Draft(f"{prefix}{number}", sha, outbox.postable(scrub(versions.notes(entries)), LONGEST_NOTES), is_a_guess)


def _entries(log: list[str], *, is_plain: bool) -> list[versions.Entry]:
    commits = (printable(commit).split(" ", 1) for commit in log)
    return list(filter(None, (versions.entry_of(sha, message, is_plain=is_plain) for sha, message in commits)))


def cut(project: Project, release: Draft, actor: str, *, unchecked: bool = False) -> str:
    """Returns the release's address. `unchecked` allows a commit that nothing has checked, and never a red one."""
    host = host_of(project)
    has_ci = project.ci == Project.CISource.HOST
    checks = host_checks.on_branch(project, host, branch_of(project), release.sha) if has_ci else []
    if checks and (state := combine(checks, ())) is not CI.GREEN:
        why = f"{describe(checks, ())} on {release.sha[:8]}. Release it once CI is green."
        raise (StillBuilding if state is CI.PENDING else Refused)(f"{release.tag} was not released: {why}")
    if not (checks or unchecked or _passed_before_its_merge(project, release.sha)):
        remedy = "Wait for CI, or release" if has_ci else "Only a change that Forge merged has had its gates. Release"
        why = f"no check has run on {release.sha[:8]}. {remedy} it with --unchecked."
        raise Unchecked(f"{release.tag} was not released: {why}")
    url = host.create_release(release.tag, release.sha, release.notes)
    with locked():
        unrecorded = Project.objects.filter(pk=project.pk).exclude(released=release.tag)
        if unrecorded.update(released=release.tag, release_url=url):
            project.events.create(actor=actor, text=f"Released {release.tag} at {release.sha[:8]}.")
    return url


def _passed_before_its_merge(project: Project, sha: str) -> bool:
    """Enough where the branch itself has no CI, which shows only once a first check has had time to start."""
    grace = FIRST_CHECK_WITHIN if project.ci == Project.CISource.HOST else timedelta()
    merges = project.pulls.filter(merge_sha=sha, ci=CI.GREEN, merged_at__lte=timezone.now() - grace)
    return merges.exclude(merged_onto="").exists()


def _uses_release_please(clone: Clone, sha: str) -> bool:
    in_workflow = clone.git.attempt("grep", "-q", "release-please-action", sha, "--", ".github/workflows")
    return not in_workflow.returncode or any(clone.git.resolve(f"{sha}:{path}") for path in RELEASE_PLEASE_FILES)


def _version_tags(clone: Clone) -> dict[Version, tuple[str, str]]:
    """Each one's name and commit. An annotated tag is listed a second time, with its commit."""
    listed = [line.split("\trefs/tags/") for line in clone.online("ls-remote", "--tags", "origin").splitlines()]
    commits = {name.removesuffix("^{}"): sha for sha, name in listed}
    return {version: (name, sha) for name, sha in commits.items() if (version := Version.parse(name))}
