"""Splits lists of channel URLs, and hides their secrets. It imports no Django, since Django's settings import it."""

import re
from urllib.parse import unquote

from agents.secrets.redaction import MASK, redact, remember_secret

_PARTS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]{1,19})://(?:(?P<login>[^/?]*)@)?(?P<host>[^/?]*)(?P<path>[^?]*)(?P<query>.*)", re.I
)
# Many services put a token where the host would be.
_REAL_HOST = re.compile(r"(?:(?:[a-z0-9-]+\.)+[a-z]{2,10}|\d+(?:\.\d+){3}|localhost)(?::\d{1,5})?")
_LOOKS_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8,}|.{20,}")


def split_urls(text: str) -> list[str]:
    """Splits URLs that are separated by spaces, lines or commas. A comma inside a URL stays."""
    pieces = re.split(r"\s+|,(?=[A-Za-z][A-Za-z0-9+]*://)", text)
    return list(dict.fromkeys(url for piece in pieces if (url := piece.strip(",\"'"))))


def is_url(text: str) -> bool:
    return bool(_PARTS.fullmatch(text))


def masked(url: str) -> str:
    """Enough of the URL for its owner to recognise it, and too little to use it."""
    if not (parts := _PARTS.fullmatch(url)):
        return "…"
    host = f"{parts['host']}/" if _REAL_HOST.fullmatch(parts["host"]) else ""
    last = (parts["path"].rstrip("/") or ("" if host else parts["host"])).rpartition("/")[2]
    return f"{parts['scheme'].lower()}://{host}…{last[-2:] if len(last) >= 8 else ''}"


def remember_secrets(url: str) -> None:
    """Has the URL's secrets redacted from now on. A plain word such as `releases` is not, or it would be everywhere."""
    if not (parts := _PARTS.fullmatch(url)):
        return
    password = (parts["login"] or "").partition(":")[2]
    for secret in (url, password, unquote(password), *filter(_LOOKS_RANDOM.fullmatch, _private_words(url))):
        remember_secret(secret)


def without_secrets(error: str, url: str) -> str:
    """Masks every private word of the URL in an error from a service or a library."""
    error = error.replace(url, masked(url))
    for word in sorted(_private_words(url), key=len, reverse=True):
        error = re.sub(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", MASK, error)
    return redact(error)


def _private_words(url: str) -> set[str]:
    if not (parts := _PARTS.fullmatch(url)):
        return set()
    host = "" if _REAL_HOST.fullmatch(parts["host"]) else parts["host"]
    values = [value for value in re.findall(r"=([^&]*)", parts["query"]) if not is_url(unquote(value))]
    written = "/".join([parts["login"] or "", host, parts["path"], *values])
    return {word for word in re.split(r"[/:\s]", f"{written}/{unquote(written)}") if len(word) > 3}
