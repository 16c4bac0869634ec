import html
import re
import time

import httpx
import pytest

from tests.forgeweb.pages.phone import CHROMIUM
from tests.forgeweb.pages.server import running
from tests.support.waiting import until


def submit(phone, page, verb, **values):
    form = re.search(rf'<form [^>]*action="([^"]*/do/{verb}/)".*?</form>', page, re.DOTALL)
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form[0])
    phone.post(form[1], data={name: html.unescape(value) for name, value in hidden} | values).raise_for_status()


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_demo_takes_each_sample_ticket_to_a_merge_and_leaves_nothing_behind(tmp_path):
    real_database = tmp_path / "real.sqlite3"
    with (
        running("demo", tmp_path, DATABASE_URL=f"sqlite:///{real_database}") as demo,
        httpx.Client(base_url=demo.url, trust_env=False, follow_redirects=True) as phone,
    ):

        def reaches(ticket, state):
            def page_if_there():
                time.sleep(0.5)
                page = phone.get(f"/t/{ticket}/").text
                return f'data-state="{state} ' in page and page

            return until(f"{ticket} is {state}", page_if_there, seconds=180)

        assert "agent is scripted" in phone.get(demo.link).text
        submit(phone, reaches("sample-auto/3", "blocked"), "answer", text="Always down")
        submit(phone, reaches("sample/1", "awaiting_approval"), "approve")

        assert "asks for changes" not in reaches("sample-auto/1", "merged")
        assert "The review asks for changes" in reaches("sample-auto/2", "merged")
        assert "ROUND_DOWN" in reaches("sample-auto/3", "merged")
        assert "1 of 2 pages changed" in reaches("sample/3", "awaiting_approval")
        assert "Approved " in reaches("sample/1", "merged")

    assert "Traceback" not in demo.output
    assert not real_database.exists()
    assert not list((tmp_path / "tmp").glob("forge-demo-*"))
    assert not list(tmp_path.glob("data/*.sqlite3"))
