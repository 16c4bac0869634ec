import hashlib
import re
from datetime import datetime

from django import template
from django.template import Context
from django.templatetags.static import static
from django.utils import dateformat, timezone
from django.utils.html import format_html

from forgeweb.display import diffs, markdown, sprints
from forgeweb.display.notices import Notices
from forgeweb.display.remedies import reword_for_web
from forgeweb.display.tickets import needing_the_owner, spend_of
from forgeweb.display.units import age, duration, usd
from tickets.core import wording
from tickets.core.lifecycle import Cause, Status
from tickets.models import Ticket
from tickets.models.pull import FileDiff

register = template.Library()
register.filter("markdown", markdown.markdown)
register.filter("sentence", markdown.sentence)
register.filter("reword_for_web", reword_for_web)
register.filter("duration", duration)
register.filter("usd", usd)
register.filter("plainly", wording.plainly)
register.filter("mode_name", lambda mode: wording.MODES.get(mode, ""))
register.filter("summary", markdown.summary)

CAUSE_ICONS: dict[str, str] = {Cause.QUESTION: "question", Cause.ANSWER: "info", Cause.PLAN: "plan"}
STATUS_NAMES = {Status.AWAITING_APPROVAL: "Needs approval"}
CAUSE_NAMES = {
    Cause.QUESTION: "Question",
    Cause.ANSWER: "Answer",
    Cause.PLAN: "Plan",
    Cause.ATTEMPTS: "Attempts spent",
    Cause.ROUNDS: "Repairs spent",
    Cause.CONFLICTS: "Conflicts",
    Cause.TIMEOUTS: "Timeouts",
    Cause.SPEND: "Budget spent",
    Cause.CI: "CI did not finish",
    Cause.RED: "Checks failed",
    Cause.STALLED: "Stalled",
    Cause.VERDICT: "No verdict",
    Cause.MERGE: "Merge refused",
    Cause.ERROR: "Error",
    Cause.OWNER: "Held by you",
    Cause.BRANCH: "Branch in the way",
    Cause.REQUEST: "Needs you",
}


@register.simple_block_tag(takes_context=True)
def live(context: Context, content: str) -> str:
    return str(context["live"].wrap(content)) if "live" in context else content


@register.inclusion_tag("parts/tabs.html", takes_context=True)
def tabs(context: Context) -> dict[str, object]:
    section = context["request"].path.split("/")[1] or "inbox"
    return {
        "current": section if section in ("inbox", "activity", "settings") else "board",
        "count": needing_the_owner().count() + sprints.count_waiting() + (context.get("notices") or Notices()).outages,
    }


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("forge/icons.svg"), name
    )


@register.filter
def status_name(status: str) -> str:
    return STATUS_NAMES.get(Status(status), status.replace("_", " ").capitalize())


@register.filter
def cause_name(cause: str) -> str:
    return CAUSE_NAMES.get(Cause(cause), cause.capitalize()) if cause else "Blocked"


@register.filter
def cause_icon(cause: str) -> str:
    return CAUSE_ICONS.get(cause, "")


@register.filter
def spend(ticket: Ticket) -> wording.Spend:
    return spend_of(ticket)


@register.filter
def plan_state(state: str) -> tuple[str, str, str]:
    return sprints.PLAN_STATES[state]


@register.filter
def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


@register.filter
def other_lines(text: str) -> str:
    return text.strip().partition("\n")[2].strip("\n")


@register.filter
def elapsed(since: datetime) -> str:
    return _time_element(since, "elapsed", duration((timezone.now() - since).total_seconds()))


@register.filter
def ago(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    return _time_element(moment, "ago", "just now" if seconds < 60 else f"{age(seconds)} ago")


def _time_element(moment: datetime, kind: str, text: str) -> str:
    exact = dateformat.format(timezone.localtime(moment), "j M Y, H:i T")
    time = '<time class="{}" datetime="{}" title="{}" data-clock>{}</time>'
    return format_html(time, kind, moment.isoformat(timespec="seconds"), exact, text)


@register.filter
def diff_rows(file: FileDiff) -> list[diffs.Row]:
    return diffs.diff_rows(file.path, file.patch, diffs.length_of(file.text))


@register.filter
def anchor(text: str) -> str:
    """A short hash of any text, safe to use in an element's id."""
    return hashlib.sha256(text.encode()).hexdigest()[:10]


@register.filter
def web_address(address: str) -> str:
    """The URL if it is http(s), or else empty, so that a host cannot supply a `javascript:` link."""
    return address if re.match(r"https?://", address) else ""


@register.simple_tag(takes_context=True)
def page_link(context: Context, parameter: str, number: int) -> str:
    query = context["request"].GET.copy()
    query[parameter] = str(number)
    return f"?{query.urlencode()}"
