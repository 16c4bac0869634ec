"""The part of a page that updates itself."""

import hashlib
import re
from dataclasses import dataclass

from django.utils.html import format_html

# The digest ignores CSRF tokens, which are masked anew in each response, and elapsed times, which app.js updates.
IGNORED_IN_DIGEST = re.compile(r'name="csrfmiddlewaretoken" value="\w+"|(?<=data-clock>)[^<]*')


@dataclass
class Live:
    seconds: int
    digest: str = ""
    html: str = ""

    def wrap(self, content: str) -> str:
        self.digest = hashlib.sha256(IGNORED_IN_DIGEST.sub("", content).encode()).hexdigest()[:16]
        self.html = format_html('<div id="live" data-digest="{}">{}</div>', self.digest, content)
        return self.html
