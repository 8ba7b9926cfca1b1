"""Time how long Chromium takes to open some review pages.

    python -P scripts/time_page.py DIR/report.html [MORE.html ...]

Each page is opened in a new tab of one headless browser. It is ready when every picture of its
first list is decoded, and loaded when the whole file is read. The figures are medians.
"""

import argparse
import os
import shutil
import time
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser, sync_playwright

READY = """async () => {
    const images = () => [...document.querySelectorAll("#review img")];
    while (!images().length || images().some(image => image.hasAttribute("data-awaits"))) {
        await new Promise(done => setTimeout(done, 10));
    }
    await Promise.all(images().filter(image => image.src).map(image => image.decode()));
}"""


def cpu_seconds() -> dict[int, float]:
    """Return what each of the browser's processes has used so far."""
    children = psutil.Process().children(recursive=True)
    return {child.pid: sum(child.cpu_times()[:2]) for child in children if "chrom" in child.name()}


def open_once(browser: Browser, address: str) -> list[float]:
    """Return the wall and CPU seconds until the page is ready, and then until it is loaded."""
    with browser.new_page(viewport={"width": 1366, "height": 768}) as tab:
        time.sleep(1)  # a new tab starts a process, which is no cost of the page
        before, start = cpu_seconds(), time.perf_counter()

        def spent() -> list[float]:
            wall = time.perf_counter() - start
            return [wall, sum(used - before.get(pid, 0) for pid, used in cpu_seconds().items())]

        tab.goto(address, wait_until="commit")
        tab.evaluate(READY)
        ready = spent()
        tab.wait_for_load_state("load")
        return ready + spent()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--view", default="suspects", help="the list to open")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-background-networking", "--disable-component-update"],
        )
        for page in options.pages:
            address = f"{page.resolve().as_uri()}#{options.view}"
            runs = [open_once(browser, address) for _ in range(options.runs)]
            print(
                f"{page}: {page.stat().st_size / 1e6:.1f} MB; ready in {{:.2f}} s ({{:.2f}} CPU s),"
                " loaded in {:.2f} s ({:.2f} CPU s)".format(*map(median, zip(*runs, strict=True)))
            )


if __name__ == "__main__":
    main()
