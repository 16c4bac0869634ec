import random
from pathlib import Path

import pytest
from PIL import Image

from agents.preview import pictures


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page(*bands):
    """Bands of colour, each 100 pixels high."""
    picture = Image.new("RGB", (300, 100 * len(bands)))
    for number, colour in enumerate(bands):
        picture.paste(colour, (0, 100 * number, 300, 100 * number + 100))
    return picture


def rows_marked(before, after):
    return [(top, top + height) for _, top, _, height in pictures.difference(before, after, 1, 0.5).boxes]


def test_rounding_is_no_difference_and_a_faint_colour_is():
    assert pictures.difference(page("#ffffff"), page("#fefdff"), 1, 0.5) is None
    assert pictures.difference(page("#ffffff"), page("#fffffa"), 1, 0.5).share == 1


def test_each_changed_area_is_marked_and_the_excerpts_show_the_largest():
    after = page(*["white"] * 7, "red", "white")
    after.putpixel((10, 10), (0, 0, 0))
    found = pictures.difference(page(*["white"] * 9), after, 1, 0.5)
    assert found.boxes == [(4, 4, 13, 13), (0, 694, 299, 112)]
    assert [Image.open(side.file).getpixel((150, 80))[1] > 200 for side in (found.before, found.after)] == [True, False]


def test_what_is_only_pushed_down_or_pulled_up_is_not_marked():
    short, long = page("red", "green", "blue"), page("red", "yellow", "green", "blue")
    assert rows_marked(short, long) == [(94, 206)] and rows_marked(long, short) == [(94, 107)]
    assert rows_marked(short, page("red", "green")) and rows_marked(page("red"), page("red", "red"))


def test_a_busy_picture_is_made_small_enough_for_a_phone():
    noise = Image.frombytes("RGB", (780, 660), random.Random(1).randbytes(780 * 660 * 3))
    assert Path(pictures.small(noise).file).stat().st_size <= pictures.LARGEST_BYTES
    assert pictures.opened(pictures.exact(noise).file).tobytes() == noise.tobytes()
