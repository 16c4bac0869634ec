"""Plain words for the names that JSON, the admin and the settings use."""

import re
from dataclasses import dataclass

from tickets.core.classify import ModeName
from tickets.core.lifecycle import Budget, Status

MODES: dict[str, str] = {
    ModeName.ARMED_FIX_CI: "mending CI",
    ModeName.ARMED_FIX_REVIEW: "answering the review",
    ModeName.ARMED_FIX_CONFLICT: "resolving a conflict",
    ModeName.IDLE_RESUME: "resumed",
}
BUDGETS: dict[str, str] = {
    Budget.DOLLARS: "Spend",
    Budget.RUNS: "Agent runs",
    Budget.ATTEMPTS: "Attempts",
    Budget.GATE_FIXES: "Gate fixes",
    Budget.ROUNDS: "Repairs",
    Budget.CONFLICTS: "Conflict fixes",
    Budget.RESUMES: "Resumes",
}
SPENT_BUDGET = re.compile(rf"(^|[.,] |and )(?:The ticket's budget )?({'|'.join(Budget)})(?: \(([\d.e+]+)\))? is spent")


def status_words(status: str) -> str:
    """What follows "it is"."""
    return "in the backlog" if status == Status.BACKLOG else status.replace("_", " ")


def plainly(reason: str) -> str:
    """A stored reason names a budget by its setting, which JSON keeps."""
    return SPENT_BUDGET.sub(_spent, reason, count=1)


def _spent(found: re.Match[str]) -> str:
    before, budget, limit = found.groups()
    its = "its" if before in (", ", "and ") else "Its"
    if budget == Budget.DOLLARS:
        return f"{before}{its} budget{f' of ${float(limit):,.2f}' if limit else ''} is spent"
    return f"{before}{its} budget for {BUDGETS[budget].lower()}{f' ({limit})' if limit else ''} is spent"


@dataclass(frozen=True)
class Spend:
    """Some agents do not say what a run cost, and that must not read as free."""

    usd: float
    is_partial: bool = False

    def __bool__(self) -> bool:
        return bool(self.usd or self.is_partial)

    def __str__(self) -> str:
        if not self.is_partial:
            return f"${self.usd:,.2f}"
        return f"at least ${self.usd:,.2f}" if self.usd else "cost unknown"
