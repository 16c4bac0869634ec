"""The HTTP client under every remote host. It retries nothing, and sends the token to one origin only."""

import base64
import json
import re
import ssl
import time
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.utils import collapse_rfc2231_value, parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx

from tickets.hosts.base import BadToken, File, HostError, NotFound, TooLarge, Unavailable
from tickets.hosts.pacing import RequestMeter

TIMEOUT = httpx.Timeout(20, connect=5)
KEEP_ALIVE_SECONDS = 30  # longer than a poll, so that polls share a connection
MAX_PAGES = 200
MAX_REDIRECTS = 5
MAX_CACHED_REPLIES = 200
DOWNLOAD_TAIL_BYTES = 2_000_000
DEFAULT_RATE_LIMIT_SECONDS = 60
LONGEST_MESSAGE = 300

Params = Mapping[str, str | int]


class Forbidden(HostError):
    """A 403 that is no rate limit."""


def segment(name: str) -> str:
    """A branch, label or login as one segment of a URL's path."""
    return quote(name, safe="")


def basic_authorization(user: str, token: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{token}".encode()).decode()


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    data: Any  # the parsed JSON; None where there is none
    message: str  # the host's own words on a refusal, as one line
    asked_at: datetime  # when the request was sent, or just before, by the host's clock
    next_query: bytes  # the query of the next page's link; empty on the last page


class Api:
    """Paths are appended to `base_url`. A full URL is accepted too, if it has the same origin."""

    def __init__(
        self,
        label: str,
        base_url: str,
        token: str,
        *,
        headers: Mapping[str, str] | None = None,
        etags: bool = False,
        meter: RequestMeter | None = None,
    ) -> None:
        self._meter = meter or RequestMeter()
        self._base_url = base_url
        self._token = token
        self._headers = {"Accept": "application/json", "User-Agent": "Forge", **(headers or {})}
        self._cache: OrderedDict[httpx.URL, httpx.Response] | None = OrderedDict() if etags else None
        self._label = label
        self._name = f"{label} at {httpx.URL(base_url).netloc.decode()}"

    def get(self, path: str, params: Params | None = None) -> Any:
        return self.request("GET", path, params=params).data

    def request(
        self, method: str, path: str, body: object = None, *, params: Params | None = None, allow: Collection[int] = ()
    ) -> Reply:
        """Raises a HostError for every failure but the statuses in `allow`. A rate limit always raises."""
        return self._send(method, self._url(path, params), body, allow)

    def pages(self, path: str, params: Params | None = None) -> Iterator[Reply]:
        """Follows `Link: next`. Raises after MAX_PAGES, since part of a list must never pass for all of it."""
        url = self._url(path, params)
        for _ in range(MAX_PAGES):
            reply = self._send("GET", url, None, ())
            yield reply
            if not reply.next_query:
                return
            # A link names the host's configured URL, which need not be the address in use. Only its query is taken.
            url = url.copy_with(query=reply.next_query)
        raise self._too_long(path)

    def numbered_pages(
        self, path: str, params: Params | None = None, *, allow: Collection[int] = ()
    ) -> Iterator[Reply]:
        """Pages 1, 2, ... of a list that has no links, until the caller stops. Raises after MAX_PAGES."""
        for page in range(1, MAX_PAGES + 1):
            yield self.request("GET", path, params={**(params or {}), "page": page}, allow=allow)
        raise self._too_long(path)

    def items(self, path: str, params: Params | None = None, *, key: str = "") -> list[Any]:
        """A whole list, paged by links. `key` names the list where each page is an object."""
        return [item for page in self.pages(path, params) for item in (page.data[key] if key else page.data) or ()]

    def optional_items(self, path: str, params: Params | None = None, *, key: str = "") -> list[Any] | None:
        """`items`, or None where the host's version, its plan or the token's rights do not offer the list."""
        try:
            return self.items(path, params, key=key)
        except (Forbidden, NotFound):
            return None

    def may_post(self, path: str) -> bool:
        """Tries a write that lacks its required fields. A host checks the token's rights first, and writes nothing."""
        return self.request("POST", path, {}, allow=[400, 403, 404, 422]).status in (400, 422)

    def download(self, path: str) -> str:
        """The end of a text such as a job's log; empty if there is none. A redirect elsewhere gets no token."""
        with self._open("GET", self._url(path), None, {"Accept": "*/*"}, allow_other_origin=True) as response:
            if response.status_code in (404, 410) or (response.is_success and _is_html(response)):
                return ""
            if not response.is_success:
                response.read()
                raise self._error_for(response, self._reply(response, response.headers, 0))
            tail = bytearray()
            for chunk in response.iter_bytes():
                tail += chunk
                del tail[:-DOWNLOAD_TAIL_BYTES]
        return tail.decode(errors="replace")

    def fetch(self, address: str, most_bytes: int) -> File:
        """A file, by its path or its full URL. As after a redirect, only the API's own origin gets the token."""
        url = httpx.URL(address) if "://" in address else self._url(address)
        with self._open("GET", url, None, {"Accept": "*/*"}, allow_other_origin=True) as response:
            headers = Message()
            headers["Content-Disposition"] = response.headers.get("content-disposition", "")
            if not response.is_success:
                response.read()
                raise self._error_for(response, self._reply(response, response.headers, 0))
            if _is_html(response) and not headers.get_filename():
                raise NotFound(f"{self._name} answered with a web page, such as the one to sign in.")
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > most_bytes:
                    raise TooLarge(f"The file has over {most_bytes:,} bytes.")
        return File(_file_name(headers) or url.path.rpartition("/")[2], bytes(content))

    def render(self, path: str, body: object) -> str:
        """A POST whose answer is HTML."""
        with self._open("POST", self._url(path), body, {}) as response:
            response.read()
        if not response.is_success:
            raise self._error_for(response, self._reply(response, response.headers, 0))
        return response.text

    # Sending

    @cached_property
    def _client(self) -> httpx.Client:
        try:
            limits = httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS)
            return httpx.Client(headers=self._headers, timeout=TIMEOUT, limits=limits)
        except OSError:
            raise HostError("SSL_CERT_FILE names no readable PEM certificates. Correct or unset it.") from None
        except (ImportError, ValueError, httpx.InvalidURL):
            raise HostError("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http:// or https:// proxy.") from None

    def _url(self, path: str, params: Params | None = None) -> httpx.URL:
        url = httpx.URL(path if path.startswith(("http://", "https://")) else self._base_url + path)
        if not self._is_own_origin(url):
            raise HostError(f"{self._name} pointed to {url.host}. Forge sends its token to no other address.")
        return url.copy_merge_params(params) if params else url

    def _is_own_origin(self, url: httpx.URL) -> bool:
        home = httpx.URL(self._base_url)
        return (url.scheme, url.host, url.port) == (home.scheme, home.host, home.port)

    def _authorization(self) -> dict[str, str]:
        # httpx would quote an illegal header value in its error.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise BadToken(f"The token for {self._name} is empty, or has a space or an odd character. Copy it again.")
        return {"Authorization": f"Bearer {self._token}"}

    def _send(self, method: str, url: httpx.URL, body: object, allow: Collection[int]) -> Reply:
        cache = self._cache if method == "GET" else None
        cached = cache.get(url) if cache is not None else None
        started = time.monotonic()
        with self._open(method, url, body, {"If-None-Match": cached.headers["etag"]} if cached else {}) as fresh:
            fresh.read()
        response = cached if cached and fresh.status_code == 304 else fresh
        reply = self._reply(response, fresh.headers, time.monotonic() - started)
        self._meter.charge(fresh.status_code, fresh.headers, reply.asked_at)
        if _is_from_something_else(response, reply):
            raise self._not_the_api(response)
        if not response.is_success and (reply.status not in allow or _is_rate_limit(reply)):
            raise self._error_for(response, reply)
        if cache is not None and reply.status == 200 and "etag" in response.headers:
            cache[url] = response
            cache.move_to_end(url)
            if len(cache) > MAX_CACHED_REPLIES:
                cache.popitem(last=False)
        return reply

    @contextmanager
    def _open(
        self, method: str, url: httpx.URL, body: object, headers: Mapping[str, str], *, allow_other_origin: bool = False
    ) -> Iterator[httpx.Response]:
        """Follows redirects by hand: httpx would turn a redirected write into a GET, which looks like success."""
        try:
            for _ in range(MAX_REDIRECTS + 1):
                request = self._client.build_request(method, url, content=_encode(body), headers=headers)
                if body is not None:
                    request.headers["Content-Type"] = "application/json"
                if self._is_own_origin(url):
                    request.headers.update(self._authorization())
                with closing(self._client.send(request, stream=True)) as response:
                    if response.next_request is None:
                        yield response
                        return
                url = response.next_request.url
                if method != "GET" or not (allow_other_origin or self._is_own_origin(url)):
                    target = self._one_line(f"{url.scheme}://{url.netloc.decode()}{url.path}")
                    raise HostError(f"{self._name} redirects to {target}. Give the repository's current address.")
        except httpx.RequestError as error:
            raise self._unreachable(error) from None
        raise Unavailable(f"{self._name} redirects in a circle. Check the address and any proxy in front of it.")

    def _reply(self, response: httpx.Response, fresh_headers: httpx.Headers, seconds_taken: float) -> Reply:
        data = None
        with suppress(ValueError):
            data = response.json()
        next_link = response.links.get("next", {}).get("url", "")
        return Reply(
            status=response.status_code,
            headers=response.headers,
            data=data,
            message="" if response.is_success else self._one_line(_error_message(data) or response.reason_phrase),
            asked_at=(_date(fresh_headers.get("date", "")) or datetime.now(UTC)) - timedelta(seconds=seconds_taken),
            next_query=httpx.URL(next_link).query,
        )

    # Failures, in the owner's words

    def rate_limited(self, reply: Reply) -> Unavailable:
        wait = _seconds_to_wait(reply) or DEFAULT_RATE_LIMIT_SECONDS
        return Unavailable(f"{self._name} is limiting requests. Try again in {wait:.0f} s.", wait)

    def _error_for(self, response: httpx.Response, reply: Reply) -> HostError:
        action = f"{response.request.method} {response.request.url.path}"
        if _is_rate_limit(reply):
            return self.rate_limited(reply)
        if reply.status >= 500 or reply.status == 408:
            message = f"{self._name} is failing ({reply.status} {reply.message}). Try again once it is back."
            return Unavailable(message, _seconds_to_wait(reply))
        if reply.status == 401:
            return BadToken(f"{self._name} does not accept the token. Make a new one and give it to the project.")
        if reply.status == 403:
            return Forbidden(f"{self._name} forbids {action} ({reply.message}). Check the token's scopes and rights.")
        if reply.status == 404:
            return NotFound(f"{self._name} has no {response.request.url.path}, or the token may not see it.")
        return HostError(f"{self._name} refused {action} ({reply.status} {reply.message}).")

    def _unreachable(self, error: httpx.RequestError) -> Unavailable:
        causes = list(_causes(error))
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            remedy = "For a private CA, point SSL_CERT_FILE at its certificate."
            return Unavailable(f"{self._name} has an untrusted or expired TLS certificate. {remedy}")
        if isinstance(error, httpx.TimeoutException):
            return Unavailable(f"{self._name} did not answer in time. Check that it is up.")
        if isinstance(error, httpx.ConnectError) and any(isinstance(cause, ssl.SSLError) for cause in causes):
            return Unavailable(f"{self._name} failed the TLS handshake. Check whether its address starts with http://.")
        remedy = "Check HTTPS_PROXY." if isinstance(error, httpx.ProxyError) else "Check the address and that it is up."
        return Unavailable(f"Cannot reach {self._name} ({self._one_line(str(error) or 'connection lost')}). {remedy}")

    def _not_the_api(self, response: httpx.Response) -> Unavailable:
        return Unavailable(
            f"{self._name} answered with a web page ({response.status_code}), not as {self._label}'s API does. "
            "Check the address, the kind of host and any sign-in proxy in front of it."
        )

    def _too_long(self, path: str) -> HostError:
        return HostError(f"{self._name} has over {MAX_PAGES} pages of {path}, which is more than Forge reads.")

    def _one_line(self, text: str) -> str:
        text = text.replace(self._token, "[redacted]") if self._token else text
        return " ".join(text.split())[:LONGEST_MESSAGE]


def _encode(body: object) -> bytes | None:
    """Escapes all but ASCII, so that a stray surrogate in a model's text cannot fail the request."""
    return None if body is None else json.dumps(body).encode()


def _file_name(headers: Message) -> str:
    """A server may give a name twice. The encoded one, which is a tuple here, has all its letters."""
    names = [value for key, value in headers.get_params([], "Content-Disposition") if key == "filename"]
    return collapse_rfc2231_value(max(names, key=lambda name: isinstance(name, tuple))) if names else ""


def _is_from_something_else(response: httpx.Response, reply: Reply) -> bool:
    """Whether a sign-in page or a proxy answered. A proxy's 404 must not read as "the issue was deleted"."""
    if reply.data is not None or response.content.strip() in (b"", b"null"):
        return False
    return response.is_success or reply.status == 404 or (_is_html(response) and reply.status in (401, 403, 405))


def _is_html(response: httpx.Response) -> bool:
    return "html" in response.headers.get("content-type", "")


def _is_rate_limit(reply: Reply) -> bool:
    if reply.status != 403:
        return reply.status == 429
    is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
    return is_spent or "retry-after" in reply.headers or "rate limit" in reply.message.lower()


def _seconds_to_wait(reply: Reply) -> float:
    """The wait that the host asks for; 0 if it does not say."""
    retry_after = reply.headers.get("retry-after", "")
    if retry_after.isdecimal():
        return float(retry_after)
    if date := _date(retry_after):
        return max(1, (date - reply.asked_at).total_seconds())
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = reply.headers.get(f"{prefix}-reset", "")
        if reset.isdecimal() and reply.headers.get(f"{prefix}-remaining", "0") == "0":
            return max(1, int(reset) - reply.asked_at.timestamp())
    return 0


def _date(header: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(header)
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _error_message(data: Any) -> str:
    if not isinstance(data, dict):
        return ""
    errors = data.get("errors")
    details = [e.get("message") if isinstance(e, dict) else e for e in errors] if isinstance(errors, list) else []
    return ": ".join(str(part) for part in [data.get("message") or data.get("error"), *details] if part)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
