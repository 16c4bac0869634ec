"""What every host adapter tells of people's words and marks on a pull request."""

from datetime import timedelta

import httpx
import pytest

from tests.support.waiting import until
from tickets.hosts.base import Host, Merged, NotYet

needs = pytest.mark.needs
FILE = "src/one.sh"


def said(host, pull):
    return sorted((comment.body, comment.author, comment.place) for comment in host.discussion(pull.number))


def test_a_discussion_has_every_comment_oldest_first_and_none_of_an_issues(site, host, pull):
    site.comment(site.issue(), "On the issue")
    assert host.discussion(pull.number) == []
    texts = [f"Comment {i}" for i in range(site.page_size + 1)]
    for text in texts:
        site.comment_on_pull(pull.number, text)
    site.push("feat/1", {"more": "more"})
    assert [comment.body for comment in host.discussion(pull.number)] == texts
    assert host.discussion(pull.number) == host.comments(pull.number, on_pull=True)
    assert site.bot_comments(pull.number, on_pull=True) == []


@needs("reviews")
def test_a_discussion_has_each_submitted_review_and_inline_comment_under_a_lasting_id(site, host, pull):
    site.comment_on_pull(pull.number, "A comment")
    site.review(pull.number, "B remark", line_comments=[(FILE, 1, "C inline")])
    site.request_changes(pull.number, "D request", user="owner", line_comments=[(FILE, 1, "E inline")])
    earlier = host.discussion(pull.number)
    site.review(pull.number, "", user="outsider", line_comments=[(FILE, 1, "F inline")])
    site.approve(pull.number, user="owner", body="G approval")
    site.approve(pull.number)
    site.start_review(pull.number, "Pending", user="bot", line_comments=[(FILE, 1, "Pending inline")])
    head = site.push("feat/1", {FILE: "echo outdated\n"})
    until("the pull request has the new head", lambda: host.pull(pull.number).head == head)

    assert said(host, pull) == [
        ("A comment", "owner", ""),
        ("B remark", "colleague", ""),
        ("C inline", "colleague", f"{FILE}:1"),
        ("D request", "owner", ""),
        ("E inline", "owner", f"{FILE}:1"),
        ("F inline", "outsider", f"{FILE}:1"),
        ("G approval", "owner", ""),
    ]
    now = host.discussion(pull.number)
    assert len({comment.id for comment in now}) == len(now)
    assert set(earlier) < set(now)


@needs("reviews")
def test_other_peoples_pending_reviews_hide_no_later_review(site, host, pull):
    site.start_review(pull.number, "Pending", user="owner", line_comments=[(FILE, 1, "Pending inline")])
    texts = [f"Review {i:02}" for i in range(site.page_size + 1)]
    for text in texts:
        site.review(pull.number, text)
    assert [comment.body for comment in host.discussion(pull.number)] == texts


@needs("reviews")
def test_an_adapter_without_its_own_discussion_gives_comments_and_change_requests(site, host, pull):
    site.comment_on_pull(pull.number, "A comment")
    site.request_changes(pull.number, "A request")
    found = Host.discussion(host, pull.number)
    assert {comment.body for comment in found} == {"A comment", "A request"}
    assert len({comment.id for comment in found}) == len(found)


@pytest.mark.hosts("gitea")
def test_what_is_edited_or_replied_on_giteas_pages_is_read(site, host, pull):
    for i in range(site.page_size):
        site.comment_on_pull(pull.number, f"Noise {i}")
    site.review(pull.number, "Fine", line_comments=[(FILE, 1, "A question")])
    [event] = [event for event in site.api("GET", f"/issues/{pull.number}/timeline") if event["type"] == "review"]
    with httpx.Client(base_url=site.server.url, trust_env=False) as browser:  # the API can do neither

        def submit(page, **fields):
            browser.get("/user/login", follow_redirects=False)
            assert not browser.post(page, data={"_csrf": browser.cookies.get("_csrf"), **fields}).is_error

        submit("/user/login", user_name="owner", password=site.server.password)
        submit(f"/{site.path}/comments/{event['id']}", content="Do not merge", content_version=0)
        where = {"origin": "timeline", "side": "proposed", "path": FILE, "line": 1, "reply": event["review_id"]}
        submit(
            f"/{site.path}/pulls/{pull.number}/files/reviews/comments", content="A reply", single_review=True, **where
        )

    assert said(host, pull)[:3] == [
        ("A question", "colleague", f"{FILE}:1"),
        ("A reply", "owner", f"{FILE}:1"),
        ("Do not merge", "colleague", ""),
    ]


@pytest.mark.hosts("github")
def test_githubs_sorts_of_comment_come_by_time_and_a_bots_is_no_writers(site, host, pull):
    site.fake.roles["copilot[bot]"] = "write"
    site.review(pull.number, "First", user="copilot[bot]", line_comments=[(FILE, None, "Second")])
    site.comment_on_pull(pull.number, "Third")
    for seconds, entry in enumerate(site.fake.pulls[pull.number].history):
        entry.at += timedelta(seconds=seconds)
    found = host.discussion(pull.number)
    assert [(comment.body, comment.place) for comment in found] == [("First", ""), ("Second", FILE), ("Third", "")]
    assert not host.can_write(found[0].author)


def test_an_edited_comment_keeps_its_id(site, host):
    n = site.issue()
    site.comment(n, "Fine")
    [before] = host.comments(n)
    site.edit_comment(n, "Fine", "Wait")
    assert [(comment.id, comment.body) for comment in host.comments(n)] == [(before.id, "Wait")]


@needs("reviews")
def test_a_pull_request_has_its_labels(site, host, pull):
    for name in ("Do not merge", "bug"):
        site.label_pull(pull.number, name)
    assert set(host.pull(pull.number).labels) == {"Do not merge", "bug"}
    site.unlabel_pull(pull.number, "Do not merge")
    assert host.pull(pull.number).labels == ("bug",)


def test_a_new_title_leaves_the_description(site, host, pull):
    for _ in range(2):
        host.retitle_pull(pull.number, "feat: add two")
    assert [(found.title, found.body) for found in site.pulls()] == [("feat: add two", "Adds one.")]


@needs("reviews")
def test_a_draft_stays_one_under_a_new_title(site, host, pull):
    assert not pull.is_draft
    site.set_draft(pull.number, True)
    for _ in range(2):
        host.retitle_pull(pull.number, "feat: add two")
        assert host.pull(pull.number).is_draft
    site.set_draft(pull.number, False)
    ready = host.pull(pull.number)
    assert (ready.is_draft, ready.title) == (False, "feat: add two")


@pytest.mark.hosts("gitea", "gitlab")
def test_a_drafts_prefix_is_kept_as_it_was_typed(site, host):
    prefix = {"gitea": "[wip]", "gitlab": "(DRAFT) [Draft]"}[site.kind]
    site.push("feat/1", {FILE: "echo 1\n"})
    number = site.open_pull("feat/1", f"{prefix} feat: add one")
    host.retitle_pull(number, "feat: add two")
    assert host.pull(number).title == f"{prefix} feat: add two"


def test_a_merge_onto_the_bases_tip_lands(site, host, pull):
    tip = site.git("rev-parse", "main")

    def attempt():
        result = host.merge_onto(tip, pull.number, pull.head, site.merge_method, "feat: add one")
        return None if isinstance(result, NotYet) else result

    assert until("the host has checked the pull request", attempt) == Merged(site.git("rev-parse", "main"))
    assert FILE in site.files()


@pytest.mark.hosts("local")
def test_a_folder_does_not_merge_onto_a_base_that_was_reset(site, host):
    tip = site.push("main", {"dropped": "text"})
    head = site.push("feat/1", {FILE: "echo 1\n"})
    number = site.open_pull("feat/1", "feat: add one")
    site.git("-C", site.folder, "reset", "--hard", "HEAD~")
    assert isinstance(host.merge_onto(tip, number, head, "rebase", "feat: add one"), NotYet)
    assert "dropped" not in site.files()
