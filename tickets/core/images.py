"""Tells a plain picture by its first bytes, whatever its name."""

import re

FOR_MODELS = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
FOR_BROWSERS = {**FOR_MODELS, "image/avif": rb"....ftypavi[fs]", "image/x-icon": rb"\0\0\x01\0", "image/bmp": rb"BM"}


def image_type(content: bytes, *, for_browsers: bool = False) -> str:
    """Its media type, or nothing."""
    kinds = FOR_BROWSERS if for_browsers else FOR_MODELS
    return next((kind for kind, start in kinds.items() if re.match(start, content, re.DOTALL)), "")
