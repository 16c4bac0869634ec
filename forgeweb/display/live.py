"""The part of a page that updates itself."""

import hashlib
import re
from dataclasses import dataclass

from django.utils.html import format_html

# A CSRF token is masked anew each time, and the browser keeps the clocks running.
EVER_CHANGING = re.compile(r'name="csrfmiddlewaretoken" value="\w+"|(?<=data-clock>)[^<]*')


@dataclass
class Live:
    seconds: int
    digest: str = ""
    html: str = ""

    def wrap(self, content: str) -> str:
        self.digest = hashlib.sha256(EVER_CHANGING.sub("", content).encode()).hexdigest()[:16]
        self.html = format_html('<div id="live" data-digest="{}">{}</div>', self.digest, content)
        return self.html
