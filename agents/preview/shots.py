"""What the camera is asked, and what it answers. Both pass through files in its folder."""

from pydantic import BaseModel

ORDER, RESULT = "order.json", "result.json"
PHONE, DESKTOP = "phone", "desktop"
VIEWPORTS = {PHONE: (390, 844, 2), DESKTOP: (1280, 800, 1)}  # width, height, and picture pixels for each of those
TALLEST = 6000  # of a page, in the page's own pixels

Box = tuple[int, int, int, int]  # left, top, width and height, in a picture's pixels


class Order(BaseModel):
    chromium: str
    origin: str
    paths: list[str]
    clock: float  # the time at which each page's clock starts, so that both sides show the same
    cookies: dict[str, str] = {}
    script: str = ""  # a Python file with `prepare(page)`
    earlier: dict[str, str] = {}  # the base's exact pictures to compare with, by `Shot.key`


class Image(BaseModel):
    file: str
    width: int
    height: int


class Difference(BaseModel):
    share: float  # of the pixels
    boxes: list[Box]
    before: Image  # an excerpt around the largest box
    after: Image  # the same, with the boxes drawn in


class Shot(BaseModel):
    path: str
    viewport: str
    status: int = 0  # 0 if the page did not load
    problems: list[str] = []
    notes: list[str] = []
    exact: Image | None = None
    picture: Image | None = None  # small enough for a phone's connection
    difference: Difference | None = None
    has_gone_blank: bool = False

    @property
    def is_error_page(self) -> bool:
        """An app's own 404 page is worth seeing."""
        return self.status >= 400 and self.status != 404

    @property
    def key(self) -> str:
        return f"{self.viewport} {self.path}"


class Result(BaseModel):
    shots: list[Shot]
