"""Sends a page's form as a browser would, without one."""

from html.parser import HTMLParser
from urllib.parse import urljoin


class Forms(HTMLParser):
    """`buttons` has each button's words, with its form's attributes and values, and its own attributes."""

    def __init__(self, html):
        super().__init__()
        self.buttons, self._form, self._values, self._open, self._text = {}, {}, {}, {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._form, self._values = given, {}
        elif tag in ("textarea", "select", "button"):
            self._open, self._text = given, ""
        elif tag == "option" and ("selected" in given or self._open["name"] not in self._values):
            self._values[self._open["name"]] = [given.get("value")]
        elif tag == "input" and "name" in given and (given.get("type") != "checkbox" or "checked" in given):
            default = "on" if given.get("type") == "checkbox" else ""
            self._values.setdefault(given["name"], []).append(given.get("value") or default)

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag == "textarea" and "name" in self._open:
            self._values[self._open["name"]] = [self._text.removeprefix("\n")]
        elif tag == "button":
            for words in (self._text.strip(), self._open.get("aria-label")):
                self.buttons.setdefault(words, (self._form, self._values, self._open))


def form_on(client, page, button):
    """Loads the page now, unless it is a response. The result presses that button, with any values typed."""
    response = client.get(page) if isinstance(page, str) else page
    form, values, pressed = Forms(response.text).buttons[button]
    action = urljoin(response.wsgi_request.get_full_path(), pressed.get("formaction") or form.get("action") or "")
    own = {pressed["name"]: pressed.get("value") or ""} if "name" in pressed else {}
    return lambda **typed: client.post(action, values | own | typed, follow=True)
