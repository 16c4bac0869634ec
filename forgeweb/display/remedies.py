"""Rewords error messages for the pages. Their remedies name commands, where a page has its own controls."""

import re

REWORDINGS = {
    r"\w+ them: forgeweb project set \S+ (\w+)=.*": r"Set `\1` for the project.",
    r"forgeweb project set \S+ (.*)": r"set `\1` for the project.",
    r"with `forgeweb project check \S+ --accept`": "in the Inbox",
    r"with `forgeweb project check \S+(?: --learn)?`": "from the project's settings",
    r"Ask with `project check .*`": "Ask for a new one",
    r"`forgeweb drafts show \d+` lists them": "Look at the plan again",
    r" `forgeweb status` lists those that `serve` has read\.": "",
    r"with `project set`": "in Settings",
    r"Put it in a variable, and name that with --token-env": "Paste it in the token field",
    r"with --token-env": "in the token field",
    r"Name it with --host.*": "Choose its host.",
    r"`forgeweb resume` lifts it": "Resume it in the Inbox",
}


def reword_for_web(text: str) -> str:
    for command_line, page in REWORDINGS.items():
        text = re.sub(command_line, page, text)
    return text
