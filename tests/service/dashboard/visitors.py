"""Reading pages and sending their forms, as a browser without scripts does."""

import re
from html import unescape
from html.parser import HTMLParser

from tests.support.service import sign_in


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.html = response.status_code, response.text
        self.address = response.url.raw_path.decode()
        self.forms, self.links, self.rows = [], {}, []
        self._control = None
        self.feed(self.html)
        main = re.sub(
            r"<svg.*?</svg>|<wbr>", "", self.html.partition('<main id="main">')[2], flags=re.S
        )
        words = re.sub(r"</?(a|b|code|strong|time)\b[^>]*>", "", main)
        self.text = " ".join(unescape(re.sub(r"<[^>]*>", " ", words)).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({"action": given.get("action"), "fields": [], "buttons": {}})
        elif tag == "input" and given.get("type") in ("hidden", "checkbox") and "name" in given:
            self.forms[-1]["fields"].append((given["name"], given["value"]))
        elif tag in ("a", "button"):
            self._control = (tag, given)

    def handle_data(self, data):
        if self._control:
            (tag, given), self._control = self._control, None
            if tag == "button":
                self.forms[-1]["buttons"][data.strip()] = given
            elif given.get("class") == "row":
                self.rows.append(data)
            if tag == "a":
                self.links.setdefault(data.strip(), given["href"])


class Visitor:
    def __init__(self, client, name):
        self.client, self.name = client, name
        sign_in(client, name)

    def open(self, address, **parameters):
        return Page(self.client.get(address, params=parameters or None, follow_redirects=True))

    def follow(self, page, link):
        return self.open(page.links[link])

    def press(self, page, label, /, **typed):
        """With every box ticked."""
        form = next(form for form in page.forms if label in form["buttons"])
        button, data = form["buttons"][label], {}
        for name, value in [*form["fields"], (button.get("name"), button.get("value"))]:
            if name:
                data.setdefault(name, []).append(value)
        address = button.get("formaction", form["action"])
        return Page(self.client.post(address, data=data | typed, follow_redirects=True))
