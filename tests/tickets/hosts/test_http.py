"""The API client, against real sockets."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.loopback import LoopbackServer, Response, html_response, json_response
from tickets.hosts import http
from tickets.hosts.base import BadToken, HostError, NotFound, Unavailable
from tickets.hosts.http import Api

TOKEN = "s3cret-token"
DATE = "Wed, 01 Jan 2025 00:00:00 GMT"
MOMENT = datetime(2025, 1, 1, tzinfo=UTC)
RESET = int(MOMENT.timestamp()) + 90


pytestmark = pytest.mark.usefixtures("plain_network")


@pytest.fixture
def serve():
    """Starts a server that gives these responses in turn, and then repeats the last."""
    with ExitStack() as stack:

        def start(*responses, tls=None):
            def respond(request):
                server.seen.append(request)
                return responses[min(len(server.seen), len(responses)) - 1]

            server = stack.enter_context(LoopbackServer(respond, tls))
            server.seen = []
            return server

        yield start


def api(server, token=TOKEN, **options):
    return Api("Example", f"{server.url}/api", token, **options)


def redirect(location):
    return Response(302, headers={"Location": location})


def test_a_request_carries_the_token_and_json(serve):
    server = serve(json_response({"id": 1}, 201))
    assert api(server).request("POST", f"/things/{http.segment('a/b')}", {"name": "x"}).data == {"id": 1}
    [request] = server.seen
    assert (request.path, request.body) == ("/api/things/a%2Fb", b'{"name": "x"}')
    assert request.headers["authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("response", "error", "words"),
    [
        (json_response({"message": f"bad {TOKEN}"}, 401), BadToken, "Make a new one"),
        (json_response({"message": f"no scope\nfor {TOKEN}"}, 403), http.Forbidden, "no scope for"),
        (json_response({}, 404), NotFound, "may not see it"),
        (json_response({"message": "Invalid", "errors": [{"message": "too long"}]}, 422), HostError, "too long"),
        (html_response(502), Unavailable, "502"),
        (html_response(200), Unavailable, "web page"),
        (html_response(401), Unavailable, "web page"),
        (Response(404, b"404 page not found"), Unavailable, "web page"),
        (redirect("/api/elsewhere"), HostError, "current address"),
        (None, Unavailable, "Cannot reach"),
    ],
)
def test_a_failed_write_is_sent_once_and_explained_in_one_line(serve, response, error, words):
    server = serve(response)
    with pytest.raises(HostError, match=words) as failure:
        api(server).request("POST", "/things", {})
    assert failure.type is error
    assert TOKEN not in str(failure.value)
    assert "\n" not in str(failure.value)
    assert len(server.seen) == 1


def test_an_adapter_may_handle_a_status_itself(serve):
    reply = api(serve(json_response({"message": "Not now"}, 405))).request("PUT", "/merge", allow=[405])
    assert (reply.status, reply.message) == (405, "Not now")


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": "7"}, "", 7),
        (429, {"Retry-After": "Wed, 01 Jan 2025 00:02:00 GMT"}, "", 120),
        (429, {"RateLimit-Reset": RESET}, "", 90),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": RESET}, "", 90),
        (403, {"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": RESET}, "A secondary rate limit", 60),
        (503, {"Retry-After": "30"}, "", 30),
    ],
)
def test_a_rate_limit_says_how_long_to_wait_by_the_hosts_clock(serve, status, headers, message, seconds):
    server = serve(json_response({"message": message}, status, {"Date": DATE, **headers}))
    with pytest.raises(Unavailable) as failure:
        api(server).request("GET", "/things", allow=[403])
    assert seconds <= failure.value.retry_after < seconds + 20


@pytest.mark.parametrize("token", ["", f"{TOKEN}\n", f"{TOKEN}é"])
def test_a_malformed_token_is_neither_sent_nor_shown(serve, token):
    server = serve(json_response({}))
    with pytest.raises(BadToken) as failure:
        api(server, token).get("/things")
    assert TOKEN not in str(failure.value)
    assert server.seen == []


def test_a_silent_host_times_out_and_a_stopped_one_is_unreachable(monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", httpx.Timeout(5, read=0.05))
    server = LoopbackServer(None)  # listens, but never answers
    with pytest.raises(Unavailable, match="did not answer in time"):
        api(server).get("/things")
    server.server_close()
    with pytest.raises(Unavailable, match="Cannot reach"):
        api(server).get("/things")


def test_the_time_of_a_reply_is_the_hosts_and_no_later_than_the_request(serve):
    reply = api(serve(json_response(None, headers={"Date": DATE}))).request("GET", "/things")
    assert MOMENT - timedelta(minutes=1) < reply.asked_at < MOMENT


def test_pages_are_fetched_from_the_address_in_use_whatever_their_links_name(serve):
    other = serve(json_response([]))
    first = json_response({"rows": [1]}, headers={"Link": f'<{other.url}/x?state=all&page=2>; rel="next"'})
    server = serve(first, json_response({"rows": [2]}))
    assert api(server).items("/things", {"state": "all"}, key="rows") == [1, 2]
    assert server.seen[1].target == "/api/things?state=all&page=2"
    assert other.seen == []


def test_an_endless_list_fails_closed(serve, monkeypatch):
    monkeypatch.setattr(http, "MAX_PAGES", 3)
    client = api(serve(json_response([1], headers={"Link": '</api/things?page=2>; rel="next"'})))
    for pages in (client.pages, client.numbered_pages):
        with pytest.raises(HostError, match="over 3 pages"):
            list(pages("/things"))


def test_a_read_follows_redirects_on_its_own_origin_only(serve):
    server = serve(redirect("/api/renamed"), json_response("found"))
    assert api(server).get("/things") == "found"
    assert TOKEN in server.seen[1].headers["authorization"]

    other = serve(json_response("stolen"))
    for path in ("/things", f"{other.url}/things"):
        with pytest.raises(HostError):
            api(serve(redirect(other.url))).get(path)
    assert other.seen == []
    with pytest.raises(Unavailable, match="circle"):
        api(serve(redirect("/api/things"))).get("/things")


def test_a_download_leaves_the_origin_without_the_token_and_keeps_the_end(serve):
    storage = serve(Response(body=b"x" * http.DOWNLOAD_TAIL_BYTES + b"the end"))
    text = api(serve(redirect(f"{storage.url}/log?signature=1"))).download("/log")
    assert (len(text), text[-7:]) == (http.DOWNLOAD_TAIL_BYTES, "the end")
    assert "authorization" not in storage.seen[0].headers


def test_a_missing_download_or_a_sign_in_page_is_empty_but_an_outage_raises(serve):
    client = api(serve(json_response({}, 404), html_response(200), html_response(503)))
    assert [client.download("/log"), client.download("/log")] == ["", ""]
    with pytest.raises(Unavailable):
        client.download("/log")


def test_an_unchanged_page_comes_from_the_cache_with_its_link_and_a_fresh_time(serve):
    first = json_response([1], headers={"ETag": '"a"', "Link": '</api/things?page=2>; rel="next"', "Date": DATE})
    server = serve(first, json_response([2]), Response(304), json_response([3]))
    client = api(server, etags=True)
    assert client.items("/things") == [1, 2]
    pages = list(client.pages("/things"))
    assert [page.data for page in pages] == [[1], [3]]
    assert pages[0].asked_at > MOMENT
    assert [request.headers["if-none-match"] for request in server.seen] == [None, None, '"a"', None]


def test_the_cache_forgets_what_was_used_longest_ago(serve, monkeypatch):
    monkeypatch.setattr(http, "MAX_CACHED_REPLIES", 2)
    server = serve(json_response([], headers={"ETag": '"a"'}))
    client = api(server, etags=True)
    for path in "abacab":
        client.get(f"/{path}")
    assert ["if-none-match" in request.headers for request in server.seen] == [False, False, True, False, True, False]


def test_a_private_ca_is_refused_with_the_remedy_and_then_trusted(serve, private_tls, monkeypatch):
    context, certificate = private_tls
    server = serve(json_response("hello"), tls=context)
    with pytest.raises(Unavailable, match="SSL_CERT_FILE"):
        api(server).get("/things")
    monkeypatch.setenv("SSL_CERT_FILE", f"{certificate}.missing")
    with pytest.raises(HostError, match="no readable PEM"):
        api(server).get("/things")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert api(server).get("/things") == "hello"


def test_the_proxy_variables_are_obeyed(serve, monkeypatch):
    server, proxy = serve(json_response("direct")), serve(json_response("proxied"))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert api(server).get("/things") == "proxied"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert api(server).get("/things") == "direct"
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "ftp://me:password@"))
    with pytest.raises(HostError, match="HTTP_PROXY") as failure:
        api(server).get("/things")
    assert "password" not in str(failure.value)
