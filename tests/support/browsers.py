"""The review page in a real browser, opened from disk or served."""

import csv
import shutil
from dataclasses import dataclass, field
from threading import Thread

from waitress import create_server

from ghost.presentation.html import write_report
from ghost.presentation.server import HOST, make_app
from ghost.presentation.session import ReviewSession

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


def installed(name):
    return next(filter(None, map(shutil.which, PROGRAMS[name])), None)


def launch(playwright, name):
    if name == "firefox":
        return playwright.firefox.launch(channel="moz-firefox", executable_path=installed(name))
    return playwright.chromium.launch(executable_path=installed(name), args=QUIET_CHROMIUM)


class Switch:
    """One server for all tests, which passes each request to the latest audit."""

    def __init__(self):
        self.app, self.audits = None, 0
        self.server = create_server(lambda *request: self.app(*request), host=HOST, port=0)
        Thread(target=self.server.run, daemon=True).start()

    def serve(self, folder):
        self.audits += 1
        self.app = make_app(ReviewSession(folder, folder / "decisions.csv"), f"audit-{self.audits}")
        return f"http://{HOST}:{self.server.effective_port}/audit-{self.audits}/"


@dataclass
class Reviewer:
    page: object
    switch: Switch | None
    addresses: list = field(default_factory=lambda: ["data:", "about:", "blob:"])
    faults: list = field(default_factory=list)

    def open(self, folder, view="suspects", **options):
        self.leave()
        address = (
            self.switch.serve(folder) if self.switch else write_report(folder, **options).as_uri()
        )
        self.join(address, folder, view)

    def join(self, address, folder, view="suspects"):
        self.addresses.append(address)
        self.file = folder / "decisions.csv"
        self.page.goto(f"{address}#{view}")

    @property
    def is_firefox(self):
        return self.page.context.browser.browser_type.name == "firefox"

    def leave(self):
        if self.page.url != "about:blank":
            self.settle()
            self.page.goto("about:blank")

    def settle(self):
        self.until("document.getElementById('saved')?.textContent !== 'Saving…'")

    def until(self, condition):
        """Playwright's own waits need eval, which the page forbids, and look too seldom."""
        self.page.evaluate(f"""async () => {{
            for (const end = Date.now() + 30000; !({condition}); ) {{
                if (Date.now() > end) throw new Error("waited in vain");
                await new Promise(done => setTimeout(done, 15));
            }}
        }}""")

    def reload(self):
        self.settle()
        self.page.reload()

    def follow(self, link):
        self.page.evaluate("window.moved = false; onhashchange = () => { window.moved = true }; 0")
        link.click()
        self.until("window.moved")

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def text(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    def shown(self):
        pictures = self.page.locator(".tile img:not(.layer)")
        return pictures.evaluate_all("all => all.map(image => image.alt)")

    def current(self):
        return self.page.locator(".subject img").first.get_attribute("alt")

    def download(self):
        click = "document.getElementById('save').click()"
        if not self.is_firefox:
            with self.page.expect_download() as download:
                self.page.evaluate(click)
            return download.value.path()
        # An installed Firefox does not report its downloads, so this takes what it is handed.
        text = self.page.evaluate(f"""() => new Promise(done => {{
            URL.createObjectURL = blob => done(blob.text());
            HTMLAnchorElement.prototype.click = () => {{}};
            {click};
        }})""")
        (path := self.file.with_name("downloaded.csv")).write_bytes(text.encode())
        return path

    def saved(self):
        """From the page's own download, or from the file that the server keeps."""
        self.settle()
        path = self.file if self.switch else self.download()
        if not path.exists():
            return []
        with path.open(newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        assert header[:5] == ["id", "action", "label", "old_label", "picture"]
        return [row[:3] for row in rows]

    def load(self, content):
        self.page.evaluate("document.getElementById('message').hidden = true")
        data = content if isinstance(content, bytes) else content.encode()
        self.page.set_input_files(
            "#file", {"name": "d.csv", "mimeType": "text/csv", "buffer": data}
        )
        self.page.wait_for_selector("#message")
        return self.text("#message")
