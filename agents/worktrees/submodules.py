"""Checks out a worktree's submodules, with no more access than their list deserves."""

from pathlib import Path

from agents.git.clone import Clone, PendingCommit, RemoteDown
from agents.git.runner import Git, GitError, error_text


def fetch_submodules(clone: Clone, folder: Path, work: PendingCommit, base: str) -> None:
    # A list of submodules that the change itself edited gets neither the token nor this machine's folders.
    resolve = clone.git.resolve
    is_the_owners = resolve(f"{work.tree}:.gitmodules") == resolve(f"{base}:.gitmodules")
    git = clone.online.with_settings({"protocol.file.allow": "always"}) if is_the_owners else clone.anonymous
    # Settings in the environment reach each submodule's own git, where `origin` is another repository.
    config = {key: value for key, value in git.config.items() if key != "remote.origin.url"}
    with clone.exclusive():
        clone.git("config", "remote.origin.url", clone.url)
        done = Git(folder, config).attempt("submodule", "update", "-q", "--init", "--checkout", "--recursive")
        # With this setting, a command's own `git submodule update` would write to the read-only clone.
        Git(folder).attempt("submodule", "foreach", "--recursive", "git config --unset core.worktree")
    if "did not contain" in done.stderr:  # a missing commit is no outage, so waiting would not help
        remedy = "Push that commit to the submodule's remote, or point the submodule at another."
        raise GitError(f"A submodule points to a commit that its remote lacks. {remedy} {error_text(done)}")
    if done.returncode:
        raise (RemoteDown if is_the_owners else GitError)(f"Cannot fetch its submodules: {error_text(done)}")
