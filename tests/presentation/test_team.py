"""Two people at one served review, in Chromium and Firefox at once."""

import json
import random
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from audits import GHOST, audited, write_source
from fake_audit import fake_audit
from fake_proposals import box_audit

from ghost.decisions.reading import read_decisions
from ghost.presentation.html import decision_rows
from ghost.results.store import Store

pytestmark = pytest.mark.slow

SUSPECTS = {row: ("wrong", 0.99 - row / 100) for row in range(24)}
# It stands between a page and its server, so that a test can hold a page's messages back.
GATE = """() => {
    const send = window.fetch;
    Object.assign(window, {isHeld: false, sent: [], busy: 0, answered: 0});
    window.fetch = async (path, options) => {
        while (window.isHeld) await new Promise(done => setTimeout(done, 10));
        if (path === "exchange") window.sent.push(...JSON.parse(options.body).changes);
        window.busy++;
        return send(path, options).finally(() => { window.busy--; window.answered++; });
    };
}"""


def arrive(reviewer, name, address, folder, view="suspects"):
    reviewer.join(address, folder, view)
    reviewer.page.evaluate(GATE)
    reviewer.page.fill("#name", name)
    reviewer.press("Enter")
    catch_up(reviewer)


def catch_up(reviewer):
    """Until the page has had an answer to a message that it sent from now on."""
    reviewer.page.evaluate("window.isHeld = false")
    reviewer.page.evaluate("import('page/server.js').then(server => server.allSaved())")
    reviewer.until("performance.now() >= (await import('page/place.js')).place.seenFrom")
    # News is drawn up to half a second late, if it comes just after a click.
    drawn = "document.getElementById('clashes-count').textContent"
    reviewer.until(f"{drawn} == (await import('page/team.js')).team.clashes.size")


def hold(reviewer):
    reviewer.page.evaluate("window.isHeld = true")
    reviewer.until("!window.busy")


def together(pair, folder, view="suspects"):
    address = pair[0].switch.serve(folder)
    for reviewer, name in zip(pair, ("Anna", "Ben"), strict=True):
        arrive(reviewer, name, address, folder, view)
    return pair


def listed(reviewer, view):
    reviewer.follow(reviewer.page.locator(f"header [href='#{view}']"))
    return reviewer.shown()


def test_two_people_get_different_images_and_settle_a_clash(pair, tmp_path):
    anna, ben = together(pair, fake_audit(tmp_path, flagged=SUSPECTS))
    assert (anna.current(), ben.current()) == ("train/0", "train/8")
    ben.page.locator(".tile").first.click()
    hold(ben)
    anna.press("k")
    anna.settle()
    ben.press("d")
    catch_up(ben)
    assert anna.saved() == [["train/0", "keep", ""]]
    assert "1 of your decisions does not stand" in ben.text("#clash-warning")
    assert listed(ben, "clashes") == ["train/0"]
    assert "Yours dropped Standing, from Anna kept" in ben.text("#evidence")
    ben.press("d m")
    assert ben.saved() == [["train/0", "drop", ""]]

    anna.page.wait_for_selector("#clash-warning")  # with no key of hers
    assert listed(anna, "clashes") == ["train/0"]
    anna.press("t")
    for reviewer in pair:
        catch_up(reviewer)
    assert anna.page.is_hidden("#clashes-tab") and ben.page.is_hidden("#clashes-tab")
    assert anna.saved() == [["train/0", "drop", ""]]


def test_a_bulk_action_or_its_undo_leaves_the_others_decisions(pair, tmp_path):
    anna, ben = together(pair, fake_audit(tmp_path, flagged=SUSPECTS))
    hold(anna)
    ben.press("d k")
    bens = ben.saved()
    anna.press("Control+a a")
    catch_up(anna)
    assert len(anna.saved()) == 24 and anna.saved()[:2] == bens
    assert anna.text("#clashes-count") == "2"
    anna.press("u Control+a r")
    assert anna.saved() == bens and len(bens) == 2


def test_both_pages_follow_a_new_ranking_and_reset_brings_a_suspect_back(pair, tmp_path):
    labels = np.arange(150) % 3
    source, features = write_source(tmp_path, labels)
    labels[:4] = (labels[:4] + 1) % 3
    np.savez(source, images=np.load(source)["images"], labels=labels)
    audited(source, tmp_path / "audit", features, seeds=0)
    anna, ben = together(pair, tmp_path / "audit")
    first, evidence = anna.current(), anna.text("#evidence")
    anna.press("a d")
    looking_at = anna.current()
    anna.page.click("#rank")
    for reviewer in pair:
        reviewer.page.wait_for_selector("#message:has-text('Ranked again from 2 decisions')")
    assert "2 labels look wrong" in ben.page.text_content(".problems")
    assert anna.current() == looking_at
    anna.page.get_by_alt_text(first, exact=True).last.click()
    anna.press("r")
    assert anna.text("#evidence") == evidence and ">99%" in evidence


@contextmanager
def served(folder):
    """The real command, which is killed with no chance to tidy up."""
    command = [*GHOST, "review", str(folder), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def test_what_waits_for_a_killed_server_is_delivered_even_after_a_reload(pair, tmp_path):
    anna, ben = pair
    with served(fake_audit(tmp_path, flagged=SUSPECTS)) as address:
        arrive(anna, "Anna", address, tmp_path)
        arrive(ben, "Ben", address, tmp_path)
        anna.press("k")
        anna.settle()
    for reviewer in pair:
        reviewer.press("z d d")
        reviewer.page.wait_for_selector("#zoom #unsaved:has-text('Not on disk: 2 changes')")
    for leaving, staying in (pair, pair[::-1]):
        leaving.page.goto("about:blank")
        with served(tmp_path) as again:
            assert again == address
            leaving.join(address, tmp_path)
            leaving.settle()
            staying.page.wait_for_selector("#unsaved", state="hidden")
            assert {reviewer.text("#saved") for reviewer in pair} == {"Saved to disk"}
            saved = anna.saved()
        if leaving is anna:
            assert sorted(row[0][6:] for row in saved) == ["0", "1", "2", "8", "9"]
            # A page that has just been handed another image takes no key for a moment.
            ben.until("performance.now() >= (await import('page/place.js')).place.seenFrom")
            ben.press("k")
            ben.page.wait_for_selector("#unsaved:has-text('Not on disk: 1 change')")
    assert len(saved) == 6
    for reviewer in pair:
        reviewer.page.goto("about:blank")
        reviewer.faults[:] = [fault for fault in reviewer.faults if "net::" not in str(fault)]


@pytest.mark.parametrize("view", ["suspects", "proposals"])
def test_random_actions_leave_both_pages_and_the_file_agreeing(pair, tmp_path, view):
    keys = ["k", "d", "a", "u", "r", "m", "t", "Control+a a Escape"]
    keys += ["ArrowLeft", "ArrowUp", "ArrowRight"]
    if view == "proposals":
        folder, views = box_audit(tmp_path), [view, view, "all"]
        keys += ["n ArrowLeft a", "n Shift+ArrowDown a", "c n Enter Escape"]
    else:
        folder, views = fake_audit(tmp_path, flagged=dict(list(SUSPECTS.items())[:6])), [view, view]
    together(pair, folder, view)
    chance = random.Random(0)
    for _ in range(100):
        reviewer, roll = chance.choice(pair), chance.random()
        if roll < 0.2:
            reviewer.page.evaluate(f"window.isHeld = {json.dumps(roll < 0.08)}")
        elif roll < 0.3:
            reviewer.page.evaluate(
                f"location.hash = '{chance.choice([*views, 'decided', 'clashes'])}'"
            )
        else:
            reviewer.press(chance.choice(keys))
    for reviewer in (*pair, pair[0]):
        catch_up(reviewer)

    store = Store.open(folder)

    def choices(path):
        decided = read_decisions(store, [path])
        rows = decision_rows(store, decided.outcomes, decided.on_proposals)
        return {name: json.loads(json.dumps(choice)) for name, *choice in rows}

    saved = choices(pair[0].file)
    for reviewer in pair:
        assert choices(reviewer.download()) == saved
        last = {
            change["id"]: [change["action"], change["label"], *filter(None, [change.get("box")])]
            for change in reviewer.page.evaluate("window.sent")
        }
        gone = {name for name, wish in last.items() if wish[0] and wish != saved.get(name)}
        assert reviewer.page.is_visible("#clashes-tab") == bool(gone)
        if gone:
            listed(reviewer, "findings")
            assert set(listed(reviewer, "clashes")) == gone
    history = (folder / "decisions.history.jsonl").read_text()
    assert '"taken":false' in history and '"by":"Anna"' in history and '"by":"Ben"' in history
    assert ('"box":[' in history) == (view == "proposals")
