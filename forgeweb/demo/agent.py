"""A `command` agent that follows script.toml. It runs in the sandbox, so it uses only the standard library."""

import os
import re
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

SECONDS_PER_LINE = 0.6  # slow enough for the owner to watch the transcript grow
DRAFT = "GOAL: A script cannot read a specification.\nCRITERION: A note exists\nDONE: The gates pass"
PLAN = f"PLAN: A scripted plan\nTICKET: Outline it\n{DRAFT}\nDEPENDS: none\nTICKET: Build it\n{DRAFT}\nDEPENDS: 1"


def say(line: str) -> None:
    print(line)
    time.sleep(SECONDS_PER_LINE)


def write(path: str, text: str) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    say(f"Wrote `{path}`.")


def develop(ticket: dict[str, Any], prompt: str) -> None:
    answers = re.findall(r'<comment author="(?!the developer agent)[^"]*">\n(.*)', prompt)
    if "\nPlan the ticket below" in prompt or "answer" in ticket:
        wishes = "".join(f"\n- As you asked: {answer}" for answer in answers if "plan" in ticket)
        again = "A script has only its one answer. " * bool(answers and "answer" in ticket)
        print(f"ANSWER: {again}{ticket.get('answer') or ticket.get('plan', '1. Write a note of it.')}{wishes}")
        return
    if "question" in ticket and not answers:
        print(f"NEEDS-HUMAN: {ticket['question']}", *(f"OPTION: {option}" for option in ticket["options"]), sep="\n")
        return
    feedback = re.search(r"<feedback>\n(.*?)\n</feedback>", prompt, re.DOTALL)
    chosen = ticket.get("options", {}).get(answers[-1]) if answers else None
    for path, text in (ticket["files"] | (ticket.get("repaired", {}) if feedback else {})).items():
        write(path, text.replace("CHOSEN", chosen or ticket.get("otherwise", "")))
    if feedback and "The owner sent it back" in feedback[1]:
        note = Path(f"notes/feedback-{ticket['number']}.md")
        write(str(note), f"{note.read_text(encoding='utf-8') if note.exists() else ''}- {feedback[1]}\n")
    if feedback and "See the newest comments" in feedback[1]:
        print("ANSWER: A script cannot follow a comment. A model would change the code, or answer you here.")
    print(f"COMMIT: {ticket['commit']}\nPR-BODY: {ticket['summary']}")


def review(ticket: dict[str, Any]) -> None:
    say("Comparing the change with the ticket.")
    repaired = all(Path(path).read_text(encoding="utf-8") == text for path, text in ticket.get("repaired", {}).items())
    print("VERDICT: approve" if repaired else f"VERDICT: request-changes\n{ticket['finding']}")


def fallback_ticket(number: str, title: str) -> dict[str, Any]:
    """The script for a ticket that script.toml does not have."""
    summary = "A script cannot develop a ticket of yours, so it made a note of it. Add your own project for real work."
    return {"commit": f"docs: note ticket {number}", "summary": summary, "files": {f"notes/{number}.md": f"{title}\n"}}


def main() -> None:
    prompt = sys.stdin.buffer.read().decode()
    say("I am a scripted agent: no model is called.")
    if os.environ["FORGE_ROLE"] in ("plan", "retrospect"):
        print(PLAN if os.environ["FORGE_ROLE"] == "plan" else "LESSON: none")
        return
    found = re.search(r'<ticket number="(\d+)">\n# (.*)', prompt)
    if not found or os.environ["FORGE_ROLE"] == "triage":
        print("DECISION: human A script cannot triage.")
        return
    number, title = found.groups()
    tickets = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["tickets"]
    ticket = next((each for each in tickets if each["title"] == title), fallback_ticket(number, title)) | {
        "number": number
    }
    if os.environ["FORGE_ROLE"] == "review":
        review(ticket)
    else:
        develop(ticket, prompt)


if __name__ == "__main__":
    main()
