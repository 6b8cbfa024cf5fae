"""Opens a report in headless Chromium, from its file, and reads the page as its scripts left it."""

import os
import shutil
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import pytest

from program import launch

# Every name fails to resolve, so the browser reaches no host.
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
FLAGS += [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--no-first-run",
]


class Page(HTMLParser):
    """`texts` has the pieces of text inside each element with an id, and `tags` the elements there."""

    def __init__(self, markup):
        super().__init__()
        self.open, self.texts, self.tags, self.markup = [], {}, {}, markup
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        for name in filter(None, self.open):
            self.tags.setdefault(name, []).append(tag)
        if tag != "meta":
            self.open.append(dict(attrs).get("id"))

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_data(self, data):
        for name in filter(None, self.open):
            self.texts.setdefault(name, []).append(data)


def open_page(path, choices="", *flags):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("NO CHROMIUM, so report.html is not tested")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        address = f"{Path(path).resolve().as_uri()}#{choices}"
        command = [chromium, *FLAGS, f"--user-data-dir={profile}", "--enable-logging=stderr", *flags]
        markup, log = launch([*command, "--dump-dom", address])
    assert "CONSOLE" not in log, log
    page = Page(markup)
    drawn = markup[markup.index("<main") : markup.index("</main>")]
    assert not any(word in drawn for word in ("NaN", "undefined", "Infinity", "[object"))
    return page
