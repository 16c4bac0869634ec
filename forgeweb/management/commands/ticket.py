import json
import re
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgeweb.display import ticket_json
from forgeweb.management import ticket_reports
from forgeweb.management.base import OWNER, ForgeCommand, OneLineParser, read_text
from tickets.core.comments import quoted
from tickets.core.lifecycle import Status
from tickets.core.wording import status_words
from tickets.errors import Refused
from tickets.hosts.base import File, HostError
from tickets.hosts.registry import host_of
from tickets.models import Ticket
from tickets.owner import actions, lookup, projects, reverts, talk
from tickets.runtime import jobs, paths
from tickets.state import attachments, comments
from tickets.state.trust import Trust

PLAIN = {
    "start": (actions.start, "Start a ticket from the backlog"),
    "start-anyway": (actions.stop_waiting, "Stop waiting for the tickets that it depends on"),
    "retry": (actions.retry, "Restart a blocked ticket with fresh budgets"),
    "new-branch": (actions.use_new_branch, "Leave alone the branch that is in a ticket's way, and use another"),
    "keep-merged": (actions.keep_merged, "Accept that an undo has failed"),
    "cancel": (actions.cancel, "Stop a ticket and close its pull request"),
    "fixes-base": (actions.mark_as_fix, "Let a ticket merge while its base is red"),
    "lift-hold": (actions.lift_hold, "Take the labels that hold a ticket off its issue"),
    "takeover": (actions.take_over, "Stop the agent, and print the worktree's path"),
}
WITH_TEXT = {
    "tell": "Say something to a ticket's developer, at any status",
    "answer": "Answer a blocked ticket's question",
    "reject": "Send a change back with a note",
    "revert": "Undo a merge, and reopen its issue with a note",
}
WITH_FILES: dict[str, Callable[[Ticket, str, str, list[File]], None]] = {
    "answer": actions.answer,
    "reject": actions.reject,
}
OTHERS = {
    "show": "Print a ticket, with its conversation",
    "log": "Print a ticket's events, and its agents' steps",
    "approve": "Let a reviewed change merge, or the work on a plan begin",
    "model": "Choose the model that develops it",
    "detach": "Remove a file that you attached",
    "handback": "Let Forge go on after a takeover",
}
SECONDS_TO_STOP = 30


def key(written: str) -> str:
    if not (found := re.fullmatch(r"(pr)?[ #]*0*([1-9][0-9]{0,8})", written.strip().lower())):
        raise ArgumentTypeError(f"invalid number {written!r}, so give one such as 12 or pr12")
    return f"{found[1] or ''}{found[2]}"


class Command(ForgeCommand):
    help = "Write a ticket, or act on one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)
        add = verbs.add_parser("add", help="Create a ready ticket, and print its number")
        add.add_argument("project")
        add.add_argument("title")
        add.add_argument("--body-file", metavar="F", help="A UTF-8 file, or - for standard input")
        add.add_argument("--label", action="append", default=[], help="Such as docs, which needs no proof")
        add.add_argument("--backlog", action="store_true", help="Do not start it")
        add.add_argument("--plan-first", action="store_true", help="Have a plan to approve before any work")
        _takes_files(add)
        adopt = verbs.add_parser("adopt", help="Take a person's pull request through CI, review and the merge")
        adopt.add_argument("project")
        adopt.add_argument("pull", help="Its number, its address or its branch")
        adopt.add_argument("--review-only", action="store_true", help="Review each head, and do nothing else")
        described = {name: description for name, (_, description) in PLAIN.items()}
        for name, description in (described | WITH_TEXT | OTHERS).items():
            verb = verbs.add_parser(name, help=description)
            verb.add_argument("project")
            verb.add_argument("number", type=key, help="Such as 12, or pr12 for a pull request with no issue")
            if name in (*WITH_TEXT, "handback"):
                verb.add_argument("text", nargs="?" if name in ("revert", "handback") else None, default="")
            if name in (*WITH_FILES, "tell"):
                _takes_files(verb)
            if name == "tell":
                verb.add_argument("--on", default="", metavar="FILE:LINE", help="The line that it is about")
            if name == "show":
                verb.add_argument("--json", action="store_true", dest="as_json")
            if name == "log":
                verb.add_argument("--follow", "-f", action="store_true", help="Until it ends, or waits for you")
            if name == "detach":
                verb.add_argument("file", help="Its name on the ticket's page")
            if name == "model":
                verb.add_argument("model", nargs="?", default="", help="Such as opus. Without it, the usual one")
            if name == "handback":
                verb.add_argument("--gates", action="store_true", help="The work is done: go straight to the gates")

    def handle(self, verb: str, **options: Any) -> None:
        project = projects.find(options["project"])
        if verb == "add":
            ticket = actions.add_ticket(
                project,
                options["title"],
                read_text(options["body_file"]),
                OWNER,
                options["label"],
                _files(options["attach"]),
                backlog=options["backlog"],
                plan_first=options["plan_first"],
            )
            self.stdout.write(str(ticket.number))
            return
        if verb == "adopt":
            ticket = talk.adopt(project, options["pull"], OWNER, review_only=options["review_only"])
            self.stdout.write(f"{ticket} is {status_words(ticket.status)}.")
            return
        named = options["number"]
        ticket = lookup.find_ticket(project, named, asks_host=verb in ("start", "show", "tell"))
        if verb == "show" and options["as_json"]:
            self.stdout.write(json.dumps(ticket_json.as_json(ticket)))
        elif verb == "show":
            self.stdout.write("\n".join(ticket_reports.as_text(ticket)))
        elif verb == "log":
            self.print_log(ticket, follow=options["follow"])
        elif verb == "tell":
            talk.comment(ticket, [talk.Remark(options["text"], options["on"])], OWNER, _files(options["attach"]))
            self.stdout.write(f"Sent to {ticket}. {talk.what_follows(ticket)}")
        else:
            self.act(verb, ticket, options)

    def print_log(self, ticket: Ticket, *, follow: bool) -> None:
        with suppress(KeyboardInterrupt):
            for line in ticket_reports.log(ticket, follow=follow):
                self.stdout.write(line)
                self.stdout.flush()

    def act(self, verb: str, ticket: Ticket, options: dict[str, Any]) -> None:
        if verb == "approve":
            self.approve(ticket)
        elif verb == "handback":
            actions.hand_back(ticket, OWNER, options["text"], to_gates=options["gates"])
        elif verb == "detach":
            actions.remove_upload(ticket, options["file"], OWNER)
        elif verb == "model":
            actions.set_model(ticket, options["model"], OWNER)
        elif verb in WITH_FILES:
            WITH_FILES[verb](ticket, options["text"], OWNER, _files(options["attach"]))
        elif verb == "revert":
            reverts.revert(ticket, options["text"], OWNER)
        else:
            PLAIN[verb][0](ticket, OWNER)
        ticket.refresh_from_db()
        now = f"{ticket} is {status_words(ticket.status)}."
        self.stdout.write(_quiet_worktree(ticket) if verb == "takeover" else now)

    def approve(self, ticket: Ticket) -> None:
        """No card was looked at, so the approval covers the comments that are on the host now, and prints them."""
        if ticket.status == Status.AWAITING_APPROVAL and (pull := ticket.open_pull()):
            with suppress(HostError):  # the landing check reads them too, and asks again
                comments.read(Trust(ticket.project, host_of(ticket.project)), ticket, pull)
        actions.approve(ticket, OWNER)
        for comment in pull.unseen_comments() if (pull := ticket.open_pull()) else ():
            self.stdout.write(f"The approval covers this comment. {quoted(comment)}")


def _takes_files(verb: ArgumentParser) -> None:
    verb.add_argument("--attach", action="append", default=[], metavar="FILE", help="A file for the agent to look at")


def _files(names: list[str]) -> list[File]:
    files = []
    for name in names:
        try:
            with Path(name).expanduser().open("rb") as file:
                files.append(File(name, file.read(attachments.LARGEST_FILE + 1)))  # enough to be refused
        except OSError as error:
            raise Refused(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    return files


def _quiet_worktree(ticket: Ticket) -> str:
    """Its path, once nothing of Forge's is working in it."""
    deadline = time.monotonic() + SECONDS_TO_STOP
    while jobs.is_running(ticket):
        if time.monotonic() > deadline:
            raise Refused(f"{ticket} is yours, but its last step has not stopped yet. Run this again in a moment.")
        time.sleep(0.1)
    if ticket.worker and ticket.worker.is_here:  # another machine opens it at its next tick
        worktree = paths.worktree_of(ticket, paths.clone_of(ticket.project))
        worktree.open(worktree.clone.tip(ticket.project.base))
    return paths.worktree_address(ticket)
