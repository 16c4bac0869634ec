"""Turns Gitea's refusal of a merge into a MergeResult."""

from tickets.hosts.base import Impossible, MergeResult, NeedsPerson, NotYet
from tickets.hosts.http import Reply

UNVERIFIED = "the branch requires signed commits; set signing_key to a key that the token's user has verified on Gitea"
WILL_NOT_SIGN = (
    "the branch requires signed commits, and Gitea has no key to sign the merge with, or wants signing_key set"
)
# Gitea tells its refusals apart by their words alone. The first match counts.
REFUSALS: tuple[tuple[str, NotYet | NeedsPerson | Impossible], ...] = (
    ("try again later", NotYet("Gitea is still checking the pull request, or it has a conflict")),
    ("head out of date", NotYet("the pull request's head has moved")),
    ("behind the base", NotYet("the branch is behind its base")),
    ("status checks", NotYet("a required check has not passed")),
    ("work in progress", NeedsPerson("the pull request's title marks it as work in progress")),
    ("enough approvals", NeedsPerson("Gitea requires an approving review")),
    ("requested changes", NeedsPerson("a reviewer on Gitea has requested changes")),
    ("review requests", NeedsPerson("a review that was requested on Gitea is outstanding")),
    ("dependenc", NeedsPerson("the pull request depends on an issue that is still open")),
    ("not allowed to merge", Impossible("the token's user may not merge; add it to the branch's merge allowlist")),
    ("merge style", Impossible("the repository does not allow this merge method; allow it, or set merge_method")),
    ("unverified commit", Impossible(UNVERIFIED, for_every_pull=True)),
    ("sign", Impossible(WILL_NOT_SIGN, for_every_pull=True)),
)


def known_refusal(reply: Reply) -> MergeResult | None:
    if reply.status not in (405, 409):
        return None
    return next((result for words, result in REFUSALS if words in reply.message.lower()), None)


def other_result(reply: Reply) -> MergeResult:
    if reply.status == 200:
        return NotYet("Gitea accepted the merge, but does not show it yet")
    if reply.status == 409 and "reject" not in reply.message.lower():
        return NotYet(f"the merge met a conflict or a moving base ({reply.message})")
    if reply.status == 405:
        return NeedsPerson(f"Gitea refuses to merge ({reply.message})")
    return Impossible(f"Gitea refuses to merge ({reply.message}); check the token's rights and the branch's rules")
