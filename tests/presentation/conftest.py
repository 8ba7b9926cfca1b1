"""Browsers for the page's tests."""

import os
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import product

import pytest
from audits import require
from browsers import PROGRAMS, Reviewer, Switch, installed, launch

# Each browser and each way once; all four pairs take twice as long.
USUAL_WAY = {"chromium": "file", "firefox": "served"}


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


def pytest_generate_tests(metafunc):
    if "me" not in metafunc.fixturenames:
        return
    only = metafunc.definition.get_closest_marker("only")
    browsers = only.kwargs.get("browsers", PROGRAMS) if only else PROGRAMS
    pairs = product(browsers, only.args if only else ("file", "served"))
    wanted = pairs if only or os.environ.get("GHOST_EVERY_WAY") else USUAL_WAY.items()
    metafunc.parametrize("me", list(wanted), indirect=True, ids="-".join)


@pytest.fixture(scope="module")
def tabs(playwright):
    """One for each browser, since Firefox takes seconds to open another."""

    @cache
    def tab(name):
        require(installed(name), f"needs {name} on PATH")
        page = browsers.enter_context(launch(playwright, name)).new_context().new_page()
        page.set_default_timeout(30_000)
        page.on("dialog", lambda question: question.accept())
        return page

    with ExitStack() as browsers:
        yield tab


@pytest.fixture(scope="module")
def switch():
    return Switch()


@contextmanager
def watched(page, switch):
    """Any console message, script error or request beyond the page itself fails the test."""
    reviewer, requests = Reviewer(page, switch), []
    listeners = {
        "console": lambda message: reviewer.faults.append(message.text),
        "pageerror": lambda error: reviewer.faults.append(error),
        "request": lambda sent: requests.append(sent.url),
    }
    page.set_viewport_size({"width": 1280, "height": 720})
    for event, listener in listeners.items():
        page.on(event, listener)
    yield reviewer
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert reviewer.faults == []
    assert [url for url in requests if not url.startswith(tuple(reviewer.addresses))] == []


@pytest.fixture
def me(request, tabs, switch):
    browser, way = request.param
    with watched(tabs(browser), switch if way == "served" else None) as reviewer:
        yield reviewer


@pytest.fixture
def pair(tabs, switch):
    """Two reviewers, one in Chromium and one in Firefox."""
    with watched(tabs("chromium"), switch) as first, watched(tabs("firefox"), switch) as second:
        yield first, second
