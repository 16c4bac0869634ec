"""Tells a true binary from text that git takes for one: a script with a NUL in it, or UTF-16."""

import codecs
import re

MEDIA = re.compile(r"(?i)\.(png|jpe?g|gif|webp|avif|bmp|ico|icns|tiff?|pdf|woff2?|[ot]tf|mp[34]|wav|ogg|webm|zip|gz)\Z")
SOURCE = re.compile(
    r"(?i)(\.((ba|z|k|fi)?sh|py|[cm]?[jt]sx?|rb|pl|php|lua|ps1|bat|cmd|[ch](pp)?|cc|cs|go|rs|java|kt|swift|sql"
    r"|html?|css|md|txt|json|ya?ml|toml|xml|ini|cfg|mk)|makefile|dockerfile)\Z"
)
WIDE_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\x7f\ufffd]")
PLAIN_FIRST_LINE = re.compile(rb"#!|[\t -~]{8,200}\n")
PLAIN_WORDS = re.compile(rb"[a-z]{2} [ -~]{5}")


def is_binary(path: str, content: bytes) -> bool:
    if b"\0" not in content or SOURCE.search(path):
        return False
    if not MEDIA.search(path):
        content = content.replace(b"\0", b"")  # padding must not outweigh a script
        if PLAIN_FIRST_LINE.match(content):
            return False
    text = content.decode(errors="replace")
    return NOT_TEXT.subn("", text)[1] >= 0.2 * len(text)


def from_wide_text(content: bytes) -> bytes | None:
    """UTF-16 or UTF-32 as UTF-8. None for anything else, such as a script that only starts with their mark."""
    encoding = next((name for mark, name in WIDE_MARKS.items() if content.startswith(mark)), None)
    try:
        return content.decode(encoding).encode() if encoding and not PLAIN_WORDS.search(content) else None
    except UnicodeError:
        return None
