"""Writes the vault's note on a merge: what changed, why, what the review found, and links."""

import re

from django.utils import timezone

from tickets.core.text import one_line, under_headings
from tickets.hosts.base import PullState
from tickets.models import Installation, PullRequest, Review
from tickets.runtime.context import StepContext
from tickets.sprints import vault
from tickets.sprints.vault import as_text

MOST_FILES = 50
MOST_LINKS = 30


def write(context: StepContext) -> None:
    if not (pull := context.project.pulls.filter(pk=context.step_request.subject).first()):
        return
    vault.remember_secrets_of(context.project)
    ticket = pull.ticket
    properties = {
        "ticket": ticket.number,
        "merged": timezone.localtime(pull.merged_at).date().isoformat(),
        "commit": pull.merge_sha,
        "spend_usd": round(ticket.spend_usd, 2),
        "tags": [f"forge/{pull.kind}"],
    }
    sections = {
        "What": _what(pull),
        "Why": as_text(pull.owner_note if pull.is_revert else ticket.body) or "No reason was written down.",
        "Review findings": _reviews(pull),
        "Links": "\n".join(f"- {link}" for link in _links(pull)),
    }
    title = f"{'Undo ' if pull.is_revert else ''}{ticket.name} {ticket.title}"
    vault.write(context.project, vault.name_of(pull), title, properties, under_headings(sections))


def _what(pull: PullRequest) -> str:
    files = list(pull.files.defer("patch"))
    listed = [f"- `{one_line(file.path).replace('`', ' ')}` +{file.added} -{file.removed}" for file in files]
    more = [f"- and {len(files) - MOST_FILES} more"] if len(files) > MOST_FILES else []
    return as_text("\n\n".join(filter(None, [pull.title, pull.account, "\n".join(listed[:MOST_FILES] + more)])))


def _reviews(pull: PullRequest) -> str:
    parts = []
    for place, review in enumerate(pull.reviews.order_by("pk"), 1):
        verdict = "approved" if review.verdict == Review.Verdict.APPROVE else "asked for changes"
        criteria = [
            f"- [{'x' if criterion.met else ' '}] {one_line(criterion.text, 500)}"
            + (f": {one_line(criterion.evidence, 500)}" if criterion.evidence else "")
            for criterion in review.criteria.all()
        ]
        parts += [f"**Review {place} {verdict}.**", review.findings, "\n".join(criteria)]
    return as_text("\n\n".join(filter(None, parts))) or "No model reviewed it."


def _links(pull: PullRequest) -> list[str]:
    ticket, project = pull.ticket, pull.project
    addresses = {
        "Issue": ticket.url if ticket.is_issue else "",
        "Pull request": pull.url,
        "In Forge": f"{Installation.public_url()}{ticket.get_absolute_url()}",
    }
    named = list(dict.fromkeys(map(int, re.findall(r"#(\d{1,9})\b", ticket.body))))[:MOST_LINKS]
    merged = project.pulls.filter(state=PullState.MERGED).order_by("pk")
    related = merged.filter(ticket__in=project.issues.filter(number__in=named).exclude(pk=ticket.pk))
    return [
        *(f"{name}: {address}" for name, address in addresses.items() if address.startswith("http")),
        *(f"Sprint: {vault.link(sprint)}" for sprint in ticket.sprints.all()),
        *(f"Earlier merge: {vault.link(other)}" for other in merged.filter(ticket=ticket, pk__lt=pull.pk)),
        *(f"Related: {vault.link(other)}" for other in related),
    ]
