"""When a schedule is due. Across a change of summer time, a time of day comes once, as in Debian's cron."""

import calendar
import re
from datetime import UTC, datetime, tzinfo

from cronsim import CronSim, CronSimError

ALIASES = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}
ALIASES |= {"midnight": "0 0 * * *", "yearly": "0 0 1 1 *", "annually": "0 0 1 1 *"}
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
LONGEST = 100


def parse(written: str) -> str:
    """As it is stored. Raises ValueError with the cause."""
    expression = " ".join(written.strip().strip("'\"").split())
    expression = ALIASES.get(expression.lower().removeprefix("@"), expression)
    expression = re.sub(r"[A-Za-z]{4,}", lambda word: _short_name(word[0]), expression)
    if len(expression.split()) != 5 or len(expression) > LONGEST or not expression.isascii():
        raise ValueError("it must have five parts: minute, hour, day, month and weekday")
    try:
        next_time(expression, datetime(2000, 1, 1, tzinfo=UTC), UTC)
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    except StopIteration:
        raise ValueError("it names no day that exists") from None
    return expression


def _short_name(word: str) -> str:
    """Monday is Mon, and Sept is Sep. Another word, such as MonWed, stays and is refused."""
    return word[:3] if any(name.startswith(word.capitalize()) for name in (*WEEKDAYS, *calendar.month_name)) else word


def next_time(expression: str, after: datetime, zone: tzinfo) -> datetime:
    """In UTC, where the hour that a clock repeats is not ambiguous."""
    times = (time.astimezone(UTC) for time in CronSim(expression, after.astimezone(zone)))
    return next(time for time in times if time > after)


def in_words(expression: str) -> str:
    if not (found := re.fullmatch(r"(\d+) (\d+) (?:\* \* (\*|[0-7])|(\d+|L) \* \*)", expression)):
        return CronSim(expression, datetime.now(UTC)).explain()
    minute, hour, weekday, day = found.groups()
    days = f"Every {'day' if weekday == '*' else WEEKDAYS[int(weekday) % 7]}" if weekday else ""
    days = days or ("On the last day of each month" if day == "L" else f"On day {day} of each month")
    days += " that has one" * (day not in (None, "L") and int(day) > 28)
    return f"{days} at {int(hour):02}:{int(minute):02}"
