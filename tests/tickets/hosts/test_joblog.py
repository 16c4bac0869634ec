from hypothesis import given
from hypothesis import strategies as st

from tickets.hosts.joblog import CUT, LIMIT, clean, excerpt

NOISE = "".join(f"step {i} is fine\n" for i in range(2000))


def test_colours_timestamps_folds_and_redrawn_lines_are_removed():
    raw = (
        "\ufeff2025-01-01T10:00:00.1234567Z ##[group]Run tests\r\n"
        "2025-01-01T10:00:01.000000Z 01O section_start:1735725601:script\r\x1b[0K\x1b[32;1m$ make\x1b[0;m\n"
        "2025-01-01T10:00:02Z 10%\r50%\r100%\n"
        "    indented\x00\n"
    )
    assert clean(raw) == "Run tests\n$ make\n100%\n    indented"


def test_the_cut_keeps_what_led_to_the_failed_step_and_not_the_clean_up():
    failure = "assert 1 == 2\n##[error]Process completed with exit code 1.\n"
    lines = excerpt(f"{NOISE}{failure}{NOISE}error: nothing to upload\n").splitlines()
    assert "assert 1 == 2" in lines
    assert lines[0] == lines[-1] == CUT
    assert set(lines[1:-1]) <= set((NOISE + failure).splitlines())


def test_without_a_runners_marker_the_last_error_is_kept():
    assert "FAILED test_one" in excerpt(f"{NOISE}FAILED test_one\n{NOISE}")


def test_without_any_sign_of_failure_the_end_is_kept():
    assert excerpt(f"{NOISE}the end").endswith("step 1999 is fine\nthe end")


def test_one_huge_line_is_cut_and_not_dropped():
    text = excerpt("x" * 50_000 + " error")
    assert text.endswith("x error")
    assert len(text) > LIMIT / 2


@given(st.lists(st.text() | st.sampled_from(["\n", "\r", " error ", "\x1b[31m"])).map("".join))
def test_an_excerpt_is_bounded_and_free_of_terminal_codes(raw):
    text = excerpt(raw, limit=40)
    assert len(text) <= 40 + 2 * len(f"{CUT}\n")
    assert not {"\x1b", "\r", "\x00"} & set(text)
