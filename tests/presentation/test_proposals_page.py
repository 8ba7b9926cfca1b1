"""Proposals of boxes and masks, decided in a real browser."""

import pytest
from fake_proposals import BOX_PROPOSALS, MASK_PROPOSALS, box_audit, conclude, mask_audit, propose

from ghost.decisions.reading import read_decisions
from ghost.presentation.html import write_report
from ghost.results.store import Store

pytestmark = pytest.mark.slow


def decided(me, folder):
    """The decisions on proposals, as `ghost apply` reads them from the page's own download."""
    me.settle()
    files = [me.download(), *[me.file] * bool(me.switch)]
    first, *others = (read_decisions(Store.open(folder), [f]).on_proposals for f in files)
    assert all(other == first for other in others)
    return [(d.kind, d.label, d.box) if d.is_accepted else (d.kind,) for d in first.values()]


def on_screen(me, *parts):
    """In one step, since news from the server draws the panel anew."""
    return me.page.evaluate(
        """parts => parts.map(part => {
            const {x, y, width, height} = document.querySelector(part).getBoundingClientRect();
            return [x, y, width, height];
        })""",
        [f"#evidence {part}" for part in parts],
    )


def drawn(me, part):
    """Where a part of the panel's picture lies, in the pixels of a 40 x 30 image."""
    (left, top, whole, _), (x, y, *sides) = on_screen(me, ".scene", part)
    return pytest.approx([40 * side / whole for side in (x - left, y - top, *sides)], abs=0.1)


def test_proposed_boxes_are_accepted_changed_nudged_and_rejected_by_keyboard(me, tmp_path):
    me.page.set_viewport_size({"width": 1366, "height": 768})
    me.open(folder := box_audit(tmp_path), "proposals")
    assert me.text(".reason") == "missing box This looks like cat, and has no box."
    assert on_screen(me, ".scene")[0][2] > 560
    assert me.page.locator("#evidence .given").all_inner_texts() == ["cat", "no"]
    assert drawn(me, ".proposed") == [24, 16, 10, 10]
    me.press("n ArrowLeft ArrowLeft Escape")
    assert drawn(me, ".proposed") == [24, 16, 10, 10]
    me.press("n ArrowLeft Shift+ArrowUp" + " ArrowDown" * 9)  # it stops at the image's edge
    assert drawn(me, ".proposed") == [23, 21, 10, 9]
    me.press("Enter")
    assert (drawn(me, ".before"), drawn(me, ".proposed")) == ([2, 4, 10, 12], [4, 6, 12, 14])
    me.press("d c n o Enter")
    assert me.page.is_hidden("#nudge") and me.text("#accept-text") == "Remove the box"
    me.press("n c k")
    assert me.page.locator("#evidence .given").count() == 0  # an image with no box
    me.press("a")
    assert drawn(me, ".given ~ .given ~ .given") == [
        23,
        21,
        10,
        9,
    ]  # the box that was added just now
    me.press("u")
    me.reload()
    expected = [
        ("missing_box", "cat", (23, 21, 10, 9)),
        ("loose_box", "no", (4, 6, 12, 14)),
        ("background_box",),
    ]
    assert decided(me, folder) == expected

    saved = me.download().read_text()
    me.press("Control+a r")
    assert decided(me, folder) == []
    assert "Nothing was loaded" in me.load(saved.replace("23 21 10 9", "23 21 10"))
    assert "Loaded 3 decisions" in me.load(saved)
    assert decided(me, folder) == expected


def test_a_box_is_dragged_and_unsure_proposals_are_not_accepted_in_bulk(me, tmp_path):
    me.open(folder := box_audit(tmp_path), "proposals=missing_box")
    scale = on_screen(me, ".scene")[0][2] / 40
    for part, right, down in ((".proposed", -4, 2), ("[data-edges=nw]", -3, -1)):
        [(left, top, width, height)] = on_screen(me, part)
        x, y = left + width / 2, top + height / 2
        me.page.mouse.move(x, y)
        me.page.mouse.down()
        me.page.mouse.move(x + right * scale, y + down * scale)
        me.page.mouse.up()
    me.page.click("#accept")
    me.press("Control+a a")
    assert decided(me, folder) == [
        ("missing_box", "cat", (17, 17, 13, 11)),
        ("missing_box", "no", (5.5, 5, 12, 9)),
    ]
    me.follow(me.page.locator("header [href='#unboxed']"))
    assert me.page.locator(".tile .scene").count() == 1 and me.page.is_hidden("#keep")
    me.follow(me.page.get_by_text("1 proposal on this image"))
    assert me.text("#progress") == "1 of 1 decided."


def test_a_finger_nudges_a_box_on_a_phone(tabs, tmp_path):
    size = {"width": 390, "height": 800}
    with tabs("chromium").context.browser.new_page(viewport=size, has_touch=True) as page:
        page.goto(f"{write_report(box_audit(tmp_path)).as_uri()}#proposals")
        page.tap("#nudge")
        scale = page.locator("#evidence .scene").bounding_box()["width"] / 40
        box, screen = (
            page.locator(".proposed").first.bounding_box(),
            page.context.new_cdp_session(page),
        )
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, ys in (("Start", [y]), ("Move", [y - 5 * scale]), ("End", [])):
            points = [{"x": x, "y": at} for at in ys]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
            page.wait_for_timeout(200)  # a flick would be a fling, which swallows the next tap
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        button = page.locator("#accept").bounding_box()
        assert button["y"] + button["height"] <= 800
        page.tap("#accept")
        page.locator(".tile").first.tap()
        assert "nudged to 24 11 10 10" in page.inner_text("#evidence")


def test_masks_are_toggled_repainted_and_dropped(me, tmp_path):
    me.open(folder := mask_audit(tmp_path), "findings")
    assert me.text("#by-pixels tbody tr >> nth=0") == "sky 11 50.00%"
    assert "Suspects" not in me.text("header") and me.page.locator("#matrix").count() == 0
    me.follow(me.page.locator("header [href='#proposals']"))
    assert me.text(".reason") == "no mask It has no mask." and me.page.is_hidden("#overlay")
    me.press("d")
    assert me.text(".reason") == "wrong region A region looks like car, and not like road."
    assert me.page.locator(".key span").all_inner_texts() == ["the region", "road", "car", "sky"]
    layers = me.page.locator("#evidence .layer")
    me.until("[...document.querySelectorAll('#evidence .layer')].every(i => i.naturalWidth == 40)")
    assert layers.count() == 2
    me.press("v")
    assert layers.count() == 1
    me.press("z")
    assert me.page.locator("#zoom .region").count() == 1
    me.press("z v n c s k Enter k a d")
    assert decided(me, folder) == [
        ("wrong_region", "sky", (24, 18, 10, 8)),
        ("shifted_mask",),
        ("other_mask", "", None),
    ]
    assert [row[0][-5:] for row in me.saved() if row[1] == "drop"] == ["l.png", "d.png"]
    assert me.text("#progress") == "5 of 6 decided."
    me.press("u")
    assert me.text("#progress") == "4 of 6 decided." and "d.png" in me.text("#evidence .id")


@pytest.mark.only("file", browsers=["chromium"])
def test_a_close_up_that_the_file_lacks_is_cut_from_its_image(me, tmp_path, monkeypatch):
    monkeypatch.setattr("ghost.presentation.scene_pictures.FIRST_PAGE", 2)
    me.open(box_audit(tmp_path), "proposals")
    assert me.page.locator(".tile .outline.current").count() == 3
    assert len(set(me.shown())) == 5 and me.page.locator("#left-out, .absent").count() == 0


@pytest.mark.only("file", browsers=["chromium"])
def test_a_region_is_saved_as_it_was_accepted_though_a_later_audit_draws_it_otherwise(me, tmp_path):
    me.open(folder := mask_audit(tmp_path), "proposals=wrong_region")
    me.press("a")
    first = read_decisions(Store.open(folder), [saved := me.download()]).on_proposals
    image, kind, chance, others = MASK_PROPOSALS[1]
    propose(folder, [(image, kind, chance, others | {"region": (25, 18, 10, 8)})])
    conclude(folder, saved)
    me.open(folder, "decided")
    assert len(me.shown()) == 1 and me.text("#decided-count") == "1"
    again = read_decisions(Store.open(folder), [me.download()]).on_proposals
    assert [d.region for d in again.values()] == [d.region for d in first.values()]


@pytest.mark.only("served", browsers=["chromium"])
def test_the_spot_check_asks_about_proposals_and_a_new_ranking_counts_them(me, tmp_path):
    me.open(box_audit(tmp_path), "proposals")
    before = me.text("#evidence")
    me.follow(me.page.locator("header [href='#spot']"))
    me.follow(me.page.locator("[href='#spot=proposals']"))
    assert len(me.shown()) == len(BOX_PROPOSALS) and me.text(".reason").endswith("?")
    assert "%" not in me.text("#focus") and "missing box" not in me.text("#gallery")
    me.press("Control+a a Escape" + " k" * len(BOX_PROPOSALS))
    me.page.click("#rank")
    me.page.wait_for_selector("#message:has-text('Ranked again from 6 decisions')")
    assert me.page.locator(".problems [href^='#proposals']").count() == 0
    me.follow(me.page.locator("header [href='#proposals']"))
    me.press("ArrowLeft r")
    assert me.text("#evidence") == before and "Chance" in before


@pytest.mark.only("file", browsers=["chromium"])
def test_an_unsaved_decision_outlives_its_proposal(me, tmp_path):
    me.open(folder := box_audit(tmp_path), "proposals")
    me.press("a")
    propose(folder, BOX_PROPOSALS[1:])
    conclude(folder)
    me.open(folder, "proposals")
    assert me.text("#progress") == "0 of 4 decided."
    assert decided(me, folder) == [("missing_box", "cat", (24, 16, 10, 10))]
    saved = me.download()
    me.page.evaluate("localStorage.clear()")
    me.reload()
    assert "On no proposal of this page, and saved as they came: 1" in me.load(saved.read_bytes())
    conclude(folder, me.download())
    me.open(folder, "proposals")
    assert decided(me, folder) == [("missing_box", "cat", (24, 16, 10, 10))]
