"""The kinds of pull request, and the one table of how each is reviewed, updated and merged, and what follows.

The steps decide by a kind's `Policy`, so a new kind is a name and a row here.
"""

from dataclasses import dataclass
from enum import Enum, auto

from tickets.core.lifecycle import Kind

MUST_BE_REBASED = "Commits that it was built on have left {}, and Forge rewrites nobody's branch. Rebase it yourself."


class Reviewer(Enum):
    """Who gives the verdict on new content."""

    MODEL = auto()
    RULES = auto()  # vetting stands in for a review
    NOBODY = auto()  # the owner asked for exactly this content, so other content abandons the revert


class Vetting(Enum):
    """The sets of rules that can leave a change to the owner. The scan for secrets applies to every kind."""

    REVIEW_GAPS = auto()  # what the reviewer's verdict does not settle
    FILES = auto()  # size, protected paths, and weakened tests or gates
    DEPENDENCY_UPDATE = auto()
    RELEASE_NOTES = auto()


class Trouble(Enum):
    """What follows red CI, a conflict or a request for changes."""

    REPAIR = auto()  # an agent mends it
    BLOCK = auto()  # the owner mends it
    ABANDON_REVERT = auto()  # it is closed, and its ticket is merged as before
    DISBAND = auto()  # it is closed, and its riders go on without it


class Update(Enum):
    """How it is brought up to date with its base."""

    PUSH = auto()
    PUSH_UNLESS_REWRITTEN = auto()  # its author gets a while to rewrite it first
    ADD_COMMITS = auto()  # the branch is a person's, so the base is merged in and nothing is rewritten
    ASK_BOT = auto()
    CATCH_UP = auto()  # another pull request merges its base into its branch
    REBUILD = auto()  # it is closed, and another takes its riders


class Merge(Enum):
    """What lands on the base."""

    FORGES_COMMIT = auto()  # Forge's work as one commit with its own message, and people's commits with their authors
    AS_IT_IS = auto()  # by the project's method, with its title as the message
    WITH_HISTORY = auto()  # a merge commit, whatever the project's method
    UNSQUASHED = auto()  # each of its commits


class TicketEnd(Enum):
    """What its merge does to its ticket."""

    MARK_MERGED = auto()
    CLOSE_ISSUE = auto()  # and the ticket is marked merged
    REOPEN_ISSUE = auto()  # and the ticket returns to the backlog
    ARRIVE = auto()  # it is marked merged, but only its riders count as merges


class FollowUp(Enum):
    """What else its merge brings about."""

    DELETE_BRANCH = auto()  # only a branch that Forge made
    PROMOTE = auto()  # with promote_when=merge
    CUT_RELEASE = auto()  # with release_when=promotion


@dataclass(frozen=True, kw_only=True)
class Policy:
    reviewer: Reviewer
    vetting: tuple[Vetting, ...]
    trouble: Trouble
    update: Update
    merge: Merge
    follow_ups: tuple[FollowUp, ...]
    ticket_end: TicketEnd = TicketEnd.MARK_MERGED
    commit_type: str = "chore"  # for a title that is no Conventional Commit
    needs: Kind | None = None  # the kind that is opened for its sake. Closing one closes or blocks the other
    is_from_the_base: bool = False  # its branch is the project's base, where nothing may merge meanwhile
    approved_by_promote_when: bool = False  # promote_when=merge stands for the owner's approval
    passes_a_red_base: bool = False
    is_a_persons: bool = False  # closing its ticket leaves the pull request open
    only_reviewed: bool = False  # each head gets a review, and nothing else happens
    may_ride: bool = False  # in a merge train, which can end its pull request as closed

    @property
    def has_agent(self) -> bool:
        """Whether an agent repairs its change."""
        return self.trouble is Trouble.REPAIR

    @property
    def is_forges_own(self) -> bool:
        """Whether an agent wrote all of it, so that Forge writes its title, its description and its one commit."""
        return self.has_agent and not self.is_a_persons

    @property
    def is_train(self) -> bool:
        return self.trouble is Trouble.DISBAND

    @property
    def only_adds_commits(self) -> bool:
        return self.update is Update.ADD_COMMITS

    @property
    def keeps_history(self) -> bool:
        return self.merge is Merge.WITH_HISTORY

    @property
    def may_push(self) -> bool:
        """Forge never commits to a bot's branch or a long-lived one."""
        return self.update in (Update.PUSH, Update.PUSH_UNLESS_REWRITTEN, Update.ADD_COMMITS)


POLICIES: dict[Kind, Policy] = {
    Kind.ISSUE: Policy(
        reviewer=Reviewer.MODEL,
        vetting=(Vetting.REVIEW_GAPS, Vetting.FILES),
        trouble=Trouble.REPAIR,
        update=Update.PUSH,
        merge=Merge.FORGES_COMMIT,
        ticket_end=TicketEnd.CLOSE_ISSUE,
        follow_ups=(FollowUp.DELETE_BRANCH, FollowUp.PROMOTE),
        may_ride=True,
    ),
    Kind.REVERT: Policy(
        reviewer=Reviewer.NOBODY,
        vetting=(),
        trouble=Trouble.ABANDON_REVERT,
        update=Update.PUSH,
        merge=Merge.FORGES_COMMIT,
        ticket_end=TicketEnd.REOPEN_ISSUE,
        follow_ups=(FollowUp.DELETE_BRANCH, FollowUp.PROMOTE),
        passes_a_red_base=True,
    ),
    Kind.ADOPTED: Policy(
        reviewer=Reviewer.MODEL,
        vetting=(Vetting.REVIEW_GAPS, Vetting.FILES),
        trouble=Trouble.REPAIR,
        update=Update.ADD_COMMITS,
        merge=Merge.AS_IT_IS,
        follow_ups=(FollowUp.PROMOTE,),
        is_a_persons=True,
    ),
    Kind.REVIEW_ONLY: Policy(
        reviewer=Reviewer.MODEL,
        vetting=(),
        trouble=Trouble.BLOCK,
        update=Update.ADD_COMMITS,
        merge=Merge.AS_IT_IS,
        follow_ups=(),
        is_a_persons=True,
        only_reviewed=True,
    ),
    Kind.DEPENDENCY: Policy(
        reviewer=Reviewer.RULES,
        vetting=(Vetting.FILES, Vetting.DEPENDENCY_UPDATE),
        trouble=Trouble.BLOCK,
        update=Update.ASK_BOT,
        merge=Merge.AS_IT_IS,
        follow_ups=(FollowUp.PROMOTE,),
        commit_type="chore(deps)",
    ),
    Kind.RELEASE: Policy(
        reviewer=Reviewer.RULES,
        vetting=(Vetting.FILES, Vetting.RELEASE_NOTES),
        trouble=Trouble.BLOCK,
        update=Update.PUSH_UNLESS_REWRITTEN,
        merge=Merge.AS_IT_IS,
        follow_ups=(FollowUp.PROMOTE,),
    ),
    Kind.BOOTSTRAP: Policy(
        reviewer=Reviewer.RULES,
        vetting=(Vetting.FILES,),
        trouble=Trouble.BLOCK,
        update=Update.PUSH,
        merge=Merge.AS_IT_IS,
        follow_ups=(FollowUp.DELETE_BRANCH, FollowUp.PROMOTE),
    ),
    # Each of its riders is vetted by itself.
    Kind.TRAIN: Policy(
        reviewer=Reviewer.RULES,
        vetting=(),
        trouble=Trouble.DISBAND,
        update=Update.REBUILD,
        merge=Merge.UNSQUASHED,
        ticket_end=TicketEnd.ARRIVE,
        follow_ups=(FollowUp.DELETE_BRANCH,),
    ),
    # The commits of these last two are on a long-lived branch already, and were vetted on their way there.
    Kind.PROMOTION: Policy(
        reviewer=Reviewer.RULES,
        vetting=(),
        trouble=Trouble.BLOCK,
        update=Update.CATCH_UP,
        merge=Merge.WITH_HISTORY,
        follow_ups=(FollowUp.CUT_RELEASE,),
        needs=Kind.CATCH_UP,
        is_from_the_base=True,
        approved_by_promote_when=True,
    ),
    Kind.CATCH_UP: Policy(
        reviewer=Reviewer.RULES,
        vetting=(),
        trouble=Trouble.BLOCK,
        update=Update.PUSH,
        merge=Merge.WITH_HISTORY,
        follow_ups=(FollowUp.DELETE_BRANCH,),
    ),
}


def kinds_that_need(kind: Kind) -> list[Kind]:
    return [other for other, policy in POLICIES.items() if policy.needs is kind]
