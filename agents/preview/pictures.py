"""Compares two screenshots, and makes them small. Only the camera's process loads this, and with it Pillow."""

import uuid
from io import BytesIO
from pathlib import Path

from PIL import Image as Pillow
from PIL import ImageChops, ImageDraw

from agents.preview.shots import Box, Difference, Image

LARGEST_BYTES = 300_000
QUALITIES = (80, 60, 40, 20)
FAINTEST = 2  # of 255. A smaller difference in a colour is the renderer's rounding
GAP, MARGIN, MOST_BOXES = 32, 6, 20  # the first two in the page's pixels
MARK = "#f0197d"


def opened(file: str | bytes) -> Pillow.Image:
    return Pillow.open(BytesIO(file) if isinstance(file, bytes) else file).convert("RGB")


def exact(picture: Pillow.Image) -> Image:
    picture.save(name := f"{uuid.uuid4().hex}.webp", lossless=True, method=0, quality=20)
    return Image(file=name, width=picture.width, height=picture.height)


def small(picture: Pillow.Image) -> Image:
    name = f"{uuid.uuid4().hex}.webp"
    for quality in QUALITIES:
        picture.save(name, quality=quality, method=2)
        if Path(name).stat().st_size <= LARGEST_BYTES:
            break
    return Image(file=name, width=picture.width, height=picture.height)


def is_blank(picture: Pillow.Image) -> bool:
    return picture.getcolors(maxcolors=1) is not None


def difference(before: Pillow.Image, after: Pillow.Image, scale: int, shape: float) -> Difference | None:
    """None if they look the same. `shape` is an excerpt's height over its width."""
    if not (changed := _changed_pixels(before, after)).getbbox():
        return None
    boxes = _boxes(changed, scale, after.size)
    marked = after.copy()
    for left, top, width, height in boxes:
        ImageDraw.Draw(marked).rectangle((left, top, left + width, top + height), outline=MARK, width=3 * scale)
    window = round(after.width * shape)
    _, largest_top, _, largest_height = max(boxes, key=lambda box: box[2] * box[3])
    top = 0 if largest_top + largest_height <= window else max(min(largest_top - window // 4, after.height - window), 0)
    old, new = (small(_excerpt(picture, top, window)) for picture in (before, marked))
    share = changed.histogram()[255] / (changed.width * changed.height)
    return Difference(share=share, boxes=boxes, before=old, after=new)


def _excerpt(picture: Pillow.Image, top: int, height: int) -> Pillow.Image:
    top = max(min(top, picture.height - height), 0)
    return picture.crop((0, top, picture.width, min(top + height, picture.height)))


def _changed_pixels(before: Pillow.Image, after: Pillow.Image) -> Pillow.Image:
    """White where they differ. What an insertion has only pushed down, or a removal pulled up, does not count."""
    changed = Pillow.new("L", (max(before.width, after.width), max(before.height, after.height)), 255)
    changed.paste(_unlike(before, after))
    if before.width == after.width and before.height != after.height:
        common = min(before.height, after.height)
        ends = [
            picture.crop((0, picture.height - common, picture.width, picture.height)) for picture in (before, after)
        ]
        moved_from = after.height - common + (_unlike(*ends).getbbox() or (0, 0, 0, 0))[3]
        first = (changed.getbbox() or (0, 0))[1]
        changed.paste(0, (0, max(moved_from, first + 1), changed.width, changed.height))
    return changed


def _unlike(one: Pillow.Image, other: Pillow.Image) -> Pillow.Image:
    red, green, blue = ImageChops.difference(one, other).split()
    return ImageChops.lighter(ImageChops.lighter(red, green), blue).point(lambda value: 255 * (value > FAINTEST))


def _boxes(changed: Pillow.Image, scale: int, size: tuple[int, int]) -> list[Box]:
    """One around each band of changed rows, within a picture of that size."""
    bands: list[list[int]] = []
    for row in (row for row, is_changed in enumerate(changed.getprojection()[1]) if is_changed):
        if bands and (row - bands[-1][1] <= GAP * scale or len(bands) == MOST_BOXES):
            bands[-1][1] = row
        else:
            bands.append([row, row])
    boxes, margin = [], MARGIN * scale
    for first, last in bands:
        left, _, right, _ = changed.crop((0, first, changed.width, last + 1)).getbbox() or (0, 0, 0, 0)
        right, bottom = min(right + margin, size[0] - 1), min(last + 1 + margin, size[1] - 1)
        left, top = max(min(left, right) - margin, 0), max(min(first, bottom) - margin, 0)
        boxes.append((left, top, right - left, bottom - top))
    return boxes
