"""A ticket as `ticket show --json` and the API give it."""

from tickets.models import Installation, Ticket
from tickets.models.preview_summary import Preview
from tickets.owner import history, overview


def as_json(ticket: Ticket) -> dict[str, object]:
    """What `status --json` has for it, and more."""
    ((kind, facts),) = overview.facts_of(Ticket.objects.filter(pk=ticket.pk))
    pull = ticket.shown_pull()
    said = [
        {
            "at": each.at.isoformat(),
            "author": each.author,
            "by_person": each.is_by_a_person,
            "kind": each.kind,
            "source": each.source,
            "place": each.place or None,
            "text": each.text,
            "read": bool(each.read_by) if each.is_by_a_person else None,
        }
        for each in history.conversation(ticket)
    ]
    return facts | {
        "kind": kind,
        "url": Installation.public_url() + ticket.get_absolute_url(),
        "changed_at": ticket.changed_at.isoformat(),
        "body": ticket.body,
        "issue": (ticket.is_issue and ticket.url) or None,
        "branch": ticket.own_branch or None,
        "head": pull and pull.head,
        "card": pull and pull.card_digest,
        "plan": ticket.plan or None,
        "options": ticket.offered_answers,
        "refused_hosts": refused_hosts(ticket),
        "preview": _preview_as_json(pull.preview) if pull and pull.previewed_with else None,
        "conversation": said,
    }


def _preview_as_json(preview: Preview) -> dict[str, object]:
    errors, remarks = (
        [{"path": path, "text": text} for path, text in each] for each in (preview.problems, preview.notes)
    )
    pages = {"changed": preview.changed_paths, "unchanged": preview.unchanged}
    return {"summary": preview.summary, **pages, "errors": errors, "remarks": remarks, "note": preview.note or None}


def refused_hosts(ticket: Ticket) -> list[str]:
    return list(dict.fromkeys(entry for row in ticket.hosts_still_refused for entry in row.call.entries))
