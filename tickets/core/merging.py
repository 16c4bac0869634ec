"""How the pull request at the front of the queue lands: by which method, and when a refused merge is tried again."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from enum import StrEnum
from typing import Protocol

from tickets.core.kinds import Merge, Policy, Update

SOONEST_RETRY, LATEST_RETRY = timedelta(seconds=0.2), timedelta(seconds=30)
POLLS_FOR_A_REWRITE, SECONDS_FOR_A_REWRITE = 12, 120


class Method(StrEnum):
    REBASE = "rebase"
    SQUASH = "squash"
    MERGE = "merge"


class Commit(Protocol):
    @property
    def is_merge(self) -> bool: ...

    @property
    def is_forges(self) -> bool: ...


def method_for(policy: Policy, setting: str, branch: Sequence[Commit]) -> Method:
    if policy.keeps_history:
        return Method.MERGE
    if setting == Method.REBASE and any(commit.is_merge for commit in branch):
        # A rebase would drop what was resolved in those merges.
        return Method.MERGE if policy.merge is Merge.UNSQUASHED else Method.SQUASH
    return Method(setting)


def method_for_train(setting: str, allowed: Collection[str]) -> Method | None:
    """With `squash`, Forge has made one commit of each rider, and the train keeps those."""
    wanted = (Method.MERGE, Method.REBASE) if setting == Method.MERGE else (Method.REBASE, Method.MERGE)
    return next((method for method in wanted if method in allowed), None)


def lands_as_it_is(policy: Policy, setting: str, branch: Sequence[Commit]) -> bool:
    """Whether the merge method would put Forge's work on the base as one commit, and people's with their authors."""
    if policy.merge is not Merge.FORGES_COMMIT or setting == Method.SQUASH:
        return True
    if setting == Method.REBASE and any(commit.is_merge for commit in branch):
        return False
    return sum(commit.is_forges and not commit.is_merge for commit in branch) <= 1


def can_land_with_base_merged_in(policy: Policy, setting: str, branch: Sequence[Commit]) -> bool:
    """Whether the branch would still land as it is with a merge commit on top."""
    is_rebased = policy.merge is Merge.FORGES_COMMIT and setting == Method.REBASE
    return not is_rebased and lands_as_it_is(policy, setting, branch)


def may_yet_be_rewritten(policy: Policy, waited: timedelta, poll_seconds: float) -> bool:
    """Release Please rewrites its pull request after a merge that changes the notes, and after no other."""
    limit = timedelta(seconds=min(POLLS_FOR_A_REWRITE * poll_seconds, SECONDS_FOR_A_REWRITE))
    return policy.update is Update.PUSH_UNLESS_REWRITTEN and waited < limit


def retry_delay(waited: timedelta) -> timedelta:
    """The longer a host has put a merge off, the less often it is asked."""
    return min(max(waited / 4, SOONEST_RETRY), LATEST_RETRY)


def loses_its_turn(waited: timedelta) -> bool:
    """A host can get stuck on one pull request, which must not hold up those behind it."""
    return waited > LATEST_RETRY
