from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tickets.core import cron

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (" '30  9 * * 1' ", "Every Monday at 09:30"),
        ("@Daily", "Every day at 00:00"),
        ("0 7 L * *", "On the last day of each month at 07:00"),
        ("0 7 31 * *", "On day 31 of each month that has one at 07:00"),
        ("0 9 * * 5L", "At 09:00 on the last Friday of the month"),
        ("0 9 1 sept *", "At 09:00 on September 1"),
        ("0 9 * * Monday-friday", "At 09:00 on Monday through Friday"),
    ],
)
def test_an_expression_is_taken_as_people_write_it(written, words):
    assert cron.in_words(cron.parse(written)) == words


@pytest.mark.parametrize(
    "written",
    [
        "",
        "* * * *",
        "* * * * * *",
        "61 * * * *",
        "0 0 30 2 *",
        "*/0 * * * *",
        "² * * * *",
        "0 9 * * MonWed",
        "0 9 * * FRIL",
    ],
)
def test_one_that_cannot_work_is_refused(written):
    with pytest.raises(ValueError):
        cron.parse(written)


@pytest.mark.parametrize(
    ("first_day", "times"), [((2027, 3, 27), ["02:30", "03:00", "02:30"]), ((2027, 10, 30), ["02:30"] * 3)]
)
@pytest.mark.parametrize("minutes_late", [0, 10, 40, 70])
def test_a_time_of_day_comes_once_on_the_night_when_the_clocks_change(first_day, times, minutes_late):
    now, due = datetime(*first_day, tzinfo=UTC), []
    for _ in times:
        due.append(cron.next_time("30 2 * * *", now, PARIS))
        now = due[-1] + timedelta(minutes=minutes_late)
    days = range(first_day[2], first_day[2] + 3)
    wanted = [f"{(day - 1) % 31 + 1} {time}" for day, time in zip(days, times, strict=True)]
    assert [f"{time.astimezone(PARIS):%-d %H:%M}" for time in due] == wanted
