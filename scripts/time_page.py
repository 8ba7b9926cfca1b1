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

READY = """window.ready = (async () => {
    const images = () => [...document.querySelectorAll("#review img")];
    while (!images().length || images().some(image => image.hasAttribute("data-awaits"))) {
        await new Promise(done => setTimeout(done, 10));
    }
    await Promise.all(images().filter(image => image.src).map(image => image.decode()));
    return performance.now() / 1000;
})()"""
LOADED = "performance.getEntriesByType('navigation')[0].loadEventStart / 1000"


def renderer_seconds() -> dict[int, float]:
    """Return the CPU time of each process that shows pages.

    The browser's others are left out: they animate its window for as long as anything takes.
    """
    children = psutil.Process().children(recursive=True)
    renderers = (child for child in children if "--type=renderer" in " ".join(child.cmdline()))
    return {child.pid: sum(child.cpu_times()[:2]) for child in renderers}


def open_once(browser: Browser, address: str) -> list[float]:
    """Return the seconds until the page is ready, those until it is loaded, and its CPU seconds."""
    with browser.new_page(viewport={"width": 1366, "height": 768}) as tab:
        time.sleep(1)  # a new tab starts a process, which is no cost of the page
        tab.add_init_script(READY)
        before = renderer_seconds()
        tab.goto(address)
        ready, loaded = tab.evaluate("window.ready"), tab.evaluate(LOADED)
        used = (seconds - before.get(pid, 0) for pid, seconds in renderer_seconds().items())
        return [ready, loaded, sum(used)]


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
            ready, loaded, cpu = map(median, zip(*runs, strict=True))
            print(
                f"{page}: {page.stat().st_size / 1e6:.1f} MB, ready in {ready:.2f} s, "
                f"loaded in {loaded:.2f} s, {cpu:.2f} CPU s"
            )


if __name__ == "__main__":
    main()
