"""Which characters a reader cannot see, and where some of them are part of writing all the same."""

import re
import unicodedata

_TERMINAL_CODE = re.compile(
    r"(?:\x1b\[|\x9b(?=\d))[0-?]*+[ -/]*+[@-~]"  # colours and cursor moves
    r"|\x1b[\]P^_][^\x07\x1b\x9c\n]*+(?:\x07|\x1b\\|\x9c)"  # hyperlinks, titles and pictures
    r"|\x1b(?:[()*+][0-~]|[78=>Mc])"
)
_BLANK_GLYPH = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0d\U000e0000-\U000e0fff]")

# Scripts whose letters join or stack: Hebrew and Arabic to Myanmar, Khmer, Mongolian, and their smaller relatives.
_SHAPED = (
    "[\u0590-\u109f\u1780-\u1cff\u2d30-\u2d7f\ua800-\uabff\ufb1d-\ufdff\ufe70-\ufefc"
    "\U00010a00-\U00011fff\U0001e900-\U0001e95f]"
)
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001eeff]"
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff]"  # Thai, Lao, Tibetan, Myanmar and Khmer
_MONGOLIAN = "[\u1800-\u18af]"
_HAN = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
_EMOJI = "[\xa9\xae\u203c\u2049\u2122\u2139\u2190-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"

# Each kind of character, and the two visible neighbours between which it does the work of writing.
_USES = {
    "\ufe0e\ufe0f": f"{_EMOJI}.|[#*0-9]\u20e3",  # as text or as a picture; a keycap
    "\ufe00-\ufe02\U000e0100-\U000e011f": f"{_HAN}.",  # a variant form, as in a family name
    "\u180b-\u180d\u180f": f"{_MONGOLIAN}.",
    "\u180e": f"{_MONGOLIAN}{_MONGOLIAN}",  # the vowel separator
    "\u200b": f"{_UNSPACED}{_UNSPACED}",  # the end of a word
    "\u200c": f"{_SHAPED}.|.{_SHAPED}",
    "\u200d": f"{_SHAPED}.|.{_SHAPED}|{_EMOJI}{_EMOJI}",
    # A mark of direction moves no more than the letter beside it does. Overrides and isolates always go.
    "\u200e\u200f\u061c": f"{_RIGHT_TO_LEFT}.|.{_RIGHT_TO_LEFT}",
    # Signs that span the number or the word after them, such as the end of a verse.
    "\u0600-\u0605\u06dd\u070f\u0890\u0891\u08e2\U000110bd\U000110cd": f"{_SHAPED}.|[^!-~](?:[0-9]|[^!-~])",
}
_RULES = [(re.compile(f"[{kind}]"), re.compile(place, re.DOTALL)) for kind, place in _USES.items()]
_RUN = re.compile(f"[{''.join(_USES)}\U000e0061-\U000e007f]+")

# Tags spell ASCII unseen, so only those of the flags that are drawn stay: England's, Scotland's and that of Wales.
_BLACK_FLAG = "\U0001f3f4"
_FLAG_TAGS = ["".join(chr(0xE0000 + ord(c)) for c in f"{region}\x7f") for region in ("gbeng", "gbsct", "gbwls")]


def without_invisible(text: str) -> str:
    """Neighbours are looked at last, when nothing else will go, so a second pass changes nothing."""
    text = _TERMINAL_CODE.sub("", text)
    text = text.translate({ord(c): None for c in set(text) if _is_never_writing(c)})
    return _RUN.sub(_what_writing_needs, text)


def _is_never_writing(character: str) -> bool:
    is_unseen = unicodedata.category(character) in ("Cc", "Cf", "Cs") or _BLANK_GLYPH.match(character)
    return bool(is_unseen) and character not in "\n\t" and not _RUN.match(character)


def _what_writing_needs(run: re.Match[str]) -> str:
    """One of each kind at most, since a longer run can only carry a hidden message."""
    before = run.string[run.start() - 1] if run.start() else "\n"
    after = run.string[run.end() : run.end() + 1] or "\n"
    if before == _BLACK_FLAG and run[0][:6] in _FLAG_TAGS:
        return run[0][:6]
    kept = [first for kind, place in _RULES if (first := kind.search(run[0])) and place.fullmatch(before + after)]
    return "".join(first[0] for first in sorted(kept, key=re.Match.start))
