"""The review page in real Chromium and Firefox, opened from disk and served."""

import csv
import io
import re

import numpy as np
import pytest
from audits import audited, clusters, write_source
from browsers import Reviewer
from fake_audit import ODD_NAMES, fake_audit, fake_results, fake_store
from PIL import Image
from scenes import scene
from tiny_boxes import coco
from tiny_sources import encoded, write_files
from typer.testing import CliRunner

from ghost import GhostError, audit
from ghost.cli import app
from ghost.decisions.reading import read_decisions
from ghost.files.csv_out import guard
from ghost.presentation.html import decision_rows, write_report
from ghost.results.spot_check import spot_check_rows
from ghost.results.store import Store

pytestmark = pytest.mark.slow
# For what depends neither on the browser nor on where decisions are kept.
once = pytest.mark.only("file", browsers=["chromium"])

# Row i is a cat, dog or owl by i modulo 3, and the suggestion is the next of those.
FLAGGED = {4: ("wrong", 0.9), 2: ("wrong", 0.7), 9: ("wrong", 0.8), 3: ("ambiguous", 0.4)}


def ghost(*arguments):
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_from_a_cell_to_a_corrected_folder(me, tmp_path):
    classes = ["=1+1", "$a_b$ <i>é", 'say "a, b"; c']
    source, folder, new = tmp_path / "photos", tmp_path / "my audit", tmp_path / "new"
    for i in range(18):
        path = source / classes[i % 3] / f"-img, 'é' {i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 20), (10 * i, 0, 200)).save(path)
    ghost("decode", source, "--out", folder, "--cores", 1)
    first, second, _ = map(Store.open(folder).classes.index, classes)
    doubtful = dict.fromkeys(range(18), ("ok", 0.1))
    fake_results(folder, cells={(first, second): 5, (second, first): 2}, flagged=doubtful)

    me.open(folder, "findings")
    me.page.get_by_title(f"Labelled {classes[0]}, also seen as {classes[1]}").click()
    me.page.wait_for_selector(".tile")
    accepted, dropped, kept, moved, _ = me.shown()
    box = me.page.locator(".subject img").bounding_box()
    assert box["width"] == pytest.approx(2 * box["height"], abs=1) and box["width"] > 150
    me.press("a d k c s a y Enter d u")
    me.reload()
    assert me.text("#progress") == "4 of 5 decided."
    assert me.saved() == [
        [f"'{accepted}", "relabel", classes[1]],
        [f"'{dropped}", "drop", ""],
        [f"'{kept}", "keep", ""],
        [f"'{moved}", "relabel", classes[2]],
    ]
    ghost("apply", folder, me.download(), "--out", new)

    before, after = (
        {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.png")}
        for root in (source, new)
    )
    del before[dropped]
    before[accepted.replace(classes[0], classes[1])] = before.pop(accepted)
    before[moved.replace(classes[0], classes[2])] = before.pop(moved)
    assert after == before


def test_suspects_come_worst_first_with_evidence_and_filters(me, tmp_path):
    fake_store(tmp_path, ["cat", "dog", "owl"], np.arange(30) % 3, test_rows=3)
    me.open(fake_results(tmp_path, flagged=FLAGGED | {28: ("wrong", 0.5)}))
    assert me.shown() == ["train/4", "train/9", "train/2", "test/1", "train/3"]
    evidence = me.text("#evidence")
    for words in ("looks like owl, and not like dog", "Suggested owl", "label is wrong: 90%"):
        assert words in evidence
    assert "network" not in evidence
    assert me.page.locator(".examples h3").all_inner_texts() == ["Typical of dog", "Typical of owl"]
    assert me.page.locator(".examples img").count() == 8

    me.page.select_option("#verdict", "wrong")
    assert me.shown() == ["train/4", "train/9", "train/2", "test/1"]
    me.page.select_option("#class", "dog")
    assert me.shown() == ["train/4", "test/1"]
    me.page.select_option("#split", "test")
    assert me.shown() == ["test/1"]
    me.page.click("#keep")
    me.page.check("#undecided")
    assert me.text("#evidence") == "Nothing is in this list."
    me.page.click("#undo")
    assert me.saved() == []
    me.open(tmp_path, "all?verdict=ok")
    assert len(me.shown()) == 25


def test_a_selection_is_decided_and_undone_at_once(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    me.page.locator(".tile").nth(1).click()
    me.page.locator(".tile").nth(2).click(modifiers=["Shift"])
    me.page.click("#accept")
    first = [["train/9", "relabel", "dog"], ["train/2", "relabel", "cat"]]
    assert me.saved() == first
    assert me.current() == "train/3"

    me.press("Control+a c d o g Enter")
    assert "as dog: 2 images. Already decided, and left alone: 2." in me.text("#message")
    assert me.saved() == [*first, ["train/4", "keep", ""], ["train/3", "relabel", "dog"]]
    me.press("Control+z")
    assert me.saved() == first
    me.press("ArrowRight r")
    assert me.saved() == first[1:]


@once
def test_a_second_class_that_merely_fits_is_accepted_only_one_by_one(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    me.press("Control+a a")
    assert [row[0] for row in me.saved()] == ["train/4", "train/9", "train/2"]
    assert "It could also pass for dog. Given label cat Or perhaps dog" in me.text("#evidence")
    me.press("a")
    assert me.saved()[-1] == ["train/3", "relabel", "dog"]


def test_a_held_key_or_a_double_click_decides_one_image(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    if me.is_firefox:  # driven from outside, it does not count clicks
        me.page.click("#keep")
        me.page.dispatch_event("#keep", "click", {"detail": 2})
    else:
        me.page.dblclick("#keep")
    for key in ("Enter", "d"):
        for _ in range(3):
            me.page.keyboard.down(key)
        me.page.keyboard.up(key)
    assert [row[1] for row in me.saved()] == ["keep", "keep", "drop"]


@once
def test_the_recent_share_tells_when_to_stop(me, tmp_path):
    me.open(fake_audit(tmp_path, count=99, flagged=dict.fromkeys(range(70), ("wrong", 0.9))))
    me.press("a d k k")
    assert me.text("#recent") == "Really wrong: 2 of the last 4 suspects (50%)."
    me.page.click("#select-page")
    me.press("k")
    assert "0 of the last 30 suspects (0%). A fair place to stop." in me.text("#recent")
    assert (me.current(), me.text("#page")) == ("train/60", "61\u201370 of 70")
    me.page.select_option("#verdict", "wrong")
    assert me.text("#recent") == ""


def test_a_twin_takes_the_label_of_its_pair_but_they_never_swap(me, tmp_path):
    me.open(fake_audit(tmp_path, twins=[(0, 5)], unjudged=[0]), "copies")
    assert me.page.locator(".subject").count() == 2
    me.press("Control+a a")
    assert me.saved() == []
    me.press("Escape a a")
    assert me.saved() == [["train/0", "relabel", "owl"]]
    me.open(fake_audit(tmp_path / "b", twins=[(0, 5)], flagged={5: ("wrong", 0.9)}), "copies")
    assert me.page.is_disabled("#accept")
    me.press("ArrowRight d ArrowLeft ArrowLeft a")
    assert me.current() == "train/0" and "owl" not in me.text("#evidence .reason")
    assert me.saved() == [["train/5", "drop", ""]]


def with_copies(folder):
    """Rows from 50 on are the test split."""
    fake_store(folder, ["cat", "dog", "owl"], np.arange(60) % 3, test_rows=10)
    return fake_results(folder, copies=[(0, 3, 51), (1, 4), (52, 55)])


def test_one_action_drops_the_spare_copies(me, tmp_path):
    me.open(with_copies(tmp_path), "copies")
    me.page.click("#drop-leaks")
    assert me.saved() == [["test/1", "drop", ""]]
    me.load("id,action,label\ntrain/1,drop,\ntest/5,keep,\n")
    me.page.click("#drop-spares")
    dropped = {row[0] for row in me.saved() if row[1] == "drop"}
    assert dropped == {"test/1", "train/1", "train/3", "test/2"}
    assert me.page.is_disabled("#drop-spares")


def test_spare_copies_are_dropped_within_the_filter_and_never_in_a_dispute(me, tmp_path):
    me.open(fake_audit(tmp_path, copies=[(0, 3), (1, 4), (6, 7)]), "copies?class=dog")
    me.page.click("#drop-spares")
    assert me.saved() == [["train/4", "drop", ""]]
    me.follow(me.page.locator("[href='#copies=conflicts']").last)
    me.press("Control+a d")
    assert me.shown() == ["train/6", "train/7"] and len(me.saved()) == 1
    me.press("Escape a")
    me.page.click("#drop-spares")
    assert me.saved()[1:] == [["train/6", "relabel", "dog"], ["train/7", "drop", ""]]


def test_a_whole_group_is_never_dropped_by_accident(me, tmp_path):
    me.open(with_copies(tmp_path), "copies")
    me.press("Control+a d")
    assert {row[0] for row in me.saved()} == {"train/3", "test/1", "train/4", "test/5"}
    me.open(tmp_path, "copies=leaks")
    assert me.shown() == ["train/0", "train/3", "test/1"]
    me.press("d")
    assert "last copy" in me.text("#message")
    me.press("d d")
    assert len(me.saved()) == 4
    me.press("Shift+D")
    assert me.saved()[-1] == ["train/0", "drop", ""]


@once
def test_flaws_and_strangers_have_their_own_lists(me, tmp_path):
    folder = fake_audit(
        tmp_path, flagged={2: ("no_class", 0.7)}, flaws={2: "dark", 7: "odd_shape", 8: "dark"}
    )
    me.open(folder, "flaws=dark")
    assert me.shown() == ["train/8", "train/2"]
    me.page.select_option("#flaw", "odd_shape")
    assert me.shown() == ["train/7"]
    me.open(folder, "strangers")
    assert me.shown() == ["train/2"]
    assert "none of the classes, perhaps because it is dark" in me.text("#evidence")
    me.follow(me.page.locator("#next-strangest"))
    assert me.shown()[:2] == ["train/59", "train/58"]


@pytest.mark.only("file")
def test_decisions_stay_with_their_own_audit(me, tmp_path):
    me.open(fake_audit(tmp_path / "a", flagged=FLAGGED))
    me.press("d")
    for name, images, count in [("b", 60, 0), ("a", 61, 0), ("a", 60, 1)]:
        me.open(fake_audit(tmp_path / name, count=images, flagged=FLAGGED))
        assert len(me.saved()) == count


def test_two_tabs_do_not_overwrite_each_other(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    with me.page.context.new_page() as tab:
        tab.goto(me.page.url)
        (other := Reviewer(tab, me.switch)).press("ArrowRight d")
        other.settle()
        if not me.switch:
            me.page.wait_for_selector(".tile .chip")
    me.press("k")
    me.page.wait_for_selector(".tile .drop", state="attached")
    me.reload()
    assert me.saved() == [["train/9", "drop", ""], ["train/4", "keep", ""]]


@pytest.mark.only("file")
def test_a_browser_without_storage_says_so_and_still_exports(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    me.page.evaluate("Storage.prototype.setItem = () => { throw new Error('full'); }; 0")
    me.press("d")
    assert "will not keep your decisions" in me.text("#unsaved")
    assert me.saved() == [["train/4", "drop", ""]]


def test_odd_names_stay_text_and_are_guarded_like_every_other_csv(me, tmp_path):
    ids = ["=a", "'=a", "''+b", "-1", "-1.5", "-1x", "-\u0663", "-1\n", "@c", "\td", "'e", " f "]
    ids += ["</script><img src=x>", "<!--", "g\r\nh", "__proto__", "{{ 1 }}"]
    fake_store(tmp_path, ODD_NAMES, np.arange(len(ids)) % 5, ids=ids)
    flagged = dict.fromkeys(range(len(ids)), ("wrong", 0.9))
    me.open(fake_results(tmp_path, cells={(2, 1): 1}, flagged=flagged))
    assert me.shown() == ids
    assert me.page.locator(".square th[scope=row]").all_text_contents() == ODD_NAMES
    me.press("Control+a a")
    expected = [
        [guard(name), "relabel", guard(ODD_NAMES[(i + 1) % 5])] for i, name in enumerate(ids)
    ]
    assert me.saved() == expected

    # As a spreadsheet saves it: semicolons, a byte-order mark, CRLF, and 007 turned into 7.
    text = io.StringIO()
    rows = [[name, "Relabel ", label.replace("007", "7"), ""] for name, _, label in expected]
    csv.writer(text, delimiter=";").writerows(
        [["\ufeffID", "Action", "Label", ""], *rows, [""] * 4]
    )
    me.press("u")
    assert me.saved() == []
    assert f"Loaded {len(ids)} decisions" in me.load(text.getvalue())
    assert me.saved() == expected


def test_a_bad_file_is_named_and_changes_nothing(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    me.press("d")
    start = "id,action,label\ntrain/4,keep,\n"
    for content, message in [
        (start + "train/999,drop,", "3: this .* has no .*train/999"),
        (start + "train/9,relabel,fox", "3: this audit has no class .fox"),
        (start + "train/9,burn,", "3: the action .*burn"),
        (start + "train/9,keep,owl", "3: the action is keep, but"),
        (start + "train/4,drop,", "another decision|differently"),
        ("id,label,verdict,action\ntrain/9,cat,wrong,relabel", "is the label"),
        ("path,label\na,b", "no header|no column"),
    ]:
        assert re.search(f"Nothing was loaded.*({message})", me.load(content))
    assert me.saved() == [["train/4", "drop", ""]]


@once
def test_decisions_on_images_that_the_page_left_out_are_kept(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED), budget=0)
    assert "Loaded 1 decision" in me.load("id,action,label\ntrain/9,relabel,owl\n")
    assert me.saved() == [["train/9", "relabel", "owl"]]


def test_nothing_spills_or_is_cut_and_the_buttons_are_in_reach(me, tmp_path):
    classes = [f"God-Morgon-Orange-Red-Grapefruit-Juice-{k}" for k in range(12)]
    checks = {"twins": [(0, 1)], "copies": [(0, 1)], "flaws": {3: "dark"}}
    me.open(fake_audit(tmp_path, classes, cells={(0, 1): 2}, flagged=FLAGGED, **checks), "all")
    cut = """all => all.filter(node => node.scrollWidth > node.clientWidth + 1 && node.clientWidth)
        .map(node => node.outerHTML.slice(0, 80))"""
    for width, height in [(1366, 768), (900, 700), (390, 800)]:
        me.page.set_viewport_size({"width": width, "height": height})
        for view in ("findings", "copies", "suspects"):
            me.follow(me.page.locator(f"header [href='#{view}']"))
            parts = me.page.locator("html, nav, .tile p, .facts p, .examples h3, .actions button")
            assert parts.evaluate_all(cut) == []
        box = me.page.locator("#drop").bounding_box()
        assert box["y"] + box["height"] <= height


def photographs(folder, classes, count=4):
    """Of 350 x 300 px, decoded. The first two classes begin with one and the same."""
    random = np.random.default_rng(0)
    for number in range(count * len(classes)):
        if number != 1:
            picture = Image.fromarray(random.integers(0, 256, (6, 7, 3), np.uint8)).resize(
                (350, 300)
            )
        path = folder / "photos" / classes[number % len(classes)] / f"IMG_{number:02}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path)
    ghost("decode", folder / "photos", "--out", folder / "audit", "--cores", 1)
    return folder / "audit"


def test_photographs_are_seen_whole_and_found_by_name(me, tmp_path):
    folder = photographs(tmp_path, ["Granny-Smith", "Pêche_jaune", "Royal Gala"])
    me.open(fake_results(folder, flagged={5: ("wrong", 0.9)}))
    me.press("z")
    zoomed = me.page.locator("#zoom img").first
    assert zoomed.evaluate("async image => (await image.decode(), image.naturalWidth)") == 350
    assert zoomed.bounding_box()["width"] > 500
    me.press("z c")
    me.page.fill("#search", "smith granny")
    assert me.text("#matches") == "Granny-Smith"
    assert me.page.locator("#matches img").count() == 3
    me.press("Enter")
    for typed, suspects, count in [("img_11", 0, 1), ("peche jaune", 1, 4)]:
        me.page.fill("#find", typed)
        assert (len(me.shown()), me.text("#wider")) == (suspects, f"{count} in the whole set")
    me.follow(me.page.locator("#wider"))
    assert len(me.shown()) == 4
    assert me.saved() == [["Pêche_jaune/IMG_04.jpg", "relabel", "Granny-Smith"]]
    me.follow(me.page.locator("nav [href='#decided']"))
    assert me.text(".tile") == "Pêche_jaune → Granny-Smith relabelled"


@once
def test_colour_twins_of_two_classes_keep_their_colour_and_one_of_them(me, tmp_path):
    me.open(fake_results(photographs(tmp_path, ["a", "b"]), twins=[(0, 4)]), "copies")
    assert me.text("header [href='#copies']") == "Copies 2"
    shot = me.page.locator(".subject img").last.screenshot()
    assert np.ptp(np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")), axis=2).mean() > 30
    me.press("d d d")
    assert me.saved() == [["a/IMG_00.jpg", "drop", ""]]


def test_a_filter_limits_what_select_all_takes(me, tmp_path):
    fake_store(tmp_path, ["cat", "dog", "owl"], np.arange(60) % 3, test_rows=10)
    me.open(fake_results(tmp_path, twins=[(0, 51), (1, 52), (2, 4)]), "copies?split=test")
    assert me.shown() == ["train/0", "test/1", "train/1", "test/2"]
    me.press("Control+a d")
    assert me.saved() == [["test/1", "drop", ""], ["test/2", "drop", ""]]


def test_typing_in_a_filter_decides_nothing_and_the_filter_survives_back_and_reload(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED))
    me.page.focus("#class")
    me.press("c a t d a k")
    me.page.select_option("#class", "cat")
    assert me.saved() == []
    me.press("Enter d")
    me.follow(me.page.locator("nav [href='#findings']"))
    me.page.evaluate("new Promise(done => { onhashchange = () => done(); history.back(); })")
    assert me.shown() == ["train/9", "train/3"]
    me.reload()
    assert (me.shown(), me.page.input_value("#class")) == (["train/9", "train/3"], "cat")
    assert me.saved() == [["train/9", "drop", ""]]


@once
def test_the_findings_lead_to_their_images(me, tmp_path):
    flagged = FLAGGED | {7: ("ambiguous", 0.01), 6: ("ambiguous", 0.1)}
    folder = fake_audit(tmp_path, cells={(0, 1): 1}, flagged=flagged, unjudged=range(5, 60, 3))
    header = "class_a,class_b,a_like_b,b_like_a,share_of_a,share_of_b,advice"
    (folder / "overlap.csv").write_text(f"{header}\ncat,dog,2,0,0.1,0,second_label\n")
    me.open(folder)
    assert me.page.locator(".stop + .tile img").get_attribute("alt") == "train/6"
    for link, count in [
        ("#overlap-pairs a", 2),
        ("#by-class a:text('not judged')", 20),
        ("#by-class [href*='verdict=wrong&class=dog']", 1),
        (".problems a:text('look wrong')", 6),
        (".square a", 1),
    ]:
        me.follow(me.page.locator("nav [href='#findings']"))
        assert "ghost distance" in me.text("#matrix")
        me.follow(me.page.locator(link))
        assert len(me.shown()) == count
    assert "20 of 20 networks took dog" in me.text("#evidence")


def test_the_page_and_apply_read_a_file_alike(me, tmp_path):
    ids = ["1000", "007", "07", "Straße", "a b", "1.50", "x/y.png", "moved"]
    fake_store(tmp_path, ["2", "02", "true"], np.arange(8) % 3, ids=ids)
    me.open(fake_results(tmp_path))
    store, outcomes = Store.open(tmp_path), []
    for line in [
        *("1E+03;drop", "7;drop", "STRASSE;relabel;TRUE", "a\u00a0 b;keep;2", "1,5;relabel;2,0"),
        *("x\\y.png;drop;;true", "y.png;drop", "old;drop;;02;p0000000000000007", "1000;;2"),
        *("1000;drop;;;p00000000000000ff", "1000;keep;;;p00000000000000ff", "1000;drop;;;7e15"),
        *('"1000;drop', "1000;drop;;;;more", "1000;keep;;true;p0000000000000000"),
        "07;relabel;true;2",
        "STRAßE;relabel;TRUE",
    ]:
        (path := tmp_path / "typed.csv").write_text(f"ID;Action;Label;Old label;picture\n{line}\n")
        try:
            expected = [*map(list, decision_rows(store, read_decisions(store, [path]).outcomes))]
        except GhostError:
            expected = None
        message = me.load(path.read_bytes())
        loaded = None if "Nothing was loaded" in message else me.saved()
        # Without a server, the page may leave an odd file to `ghost import`, but never misread it.
        assert loaded == expected or (not me.switch and "ghost import" in message), line
        me.page.evaluate("document.getElementById('undo').click()")
        outcomes.append(bool(loaded))
    assert set(outcomes) == {True, False}


def test_no_key_replaces_a_decision_or_decides_an_image_that_is_not_shown(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged=FLAGGED), "suspects?class=dog")
    me.press("k d a")
    assert "End of this list" in me.text("#evidence")
    me.reload()
    me.press("d Control+a a")
    assert me.saved() == [["train/4", "keep", ""]]
    me.follow(me.page.locator("header [href='#suspects']"))
    me.press("x ArrowRight z d")
    assert "Nothing was decided" in me.text("#zoom #message")
    me.press("z")
    assert me.current() == "train/9"
    me.press("d")
    assert me.saved()[1:] == [["train/9", "drop", ""]]


def test_each_suspect_has_one_plain_reason(me, tmp_path):
    flagged = {0: ("no_class", 0.8), 1: ("ambiguous", 0.02), 2: ("ok", 0.3)}
    me.open(fake_audit(tmp_path, flagged=flagged))
    for reason, can_accept in [
        ("no class It looks like none of the classes.", False),
        ("not flagged It could also pass for cat.", True),
        ("ambiguous It could also pass for owl.", True),
    ]:
        assert (me.text(".reason"), me.page.is_enabled("#accept")) == (reason, can_accept)
        me.press("ArrowRight")
    assert "%" not in me.text("#gallery")


@pytest.mark.only("file")
def test_a_small_copy_of_a_picture_says_that_it_is_one(me, tmp_path):
    fake_store(tmp_path, ["cat", "dog"], np.arange(8) % 2, size=(348, 300))
    me.open(fake_results(tmp_path), "all")
    me.page.wait_for_selector(".size:text('px copy of the 348 \u00d7 300 original')")


def test_the_findings_are_worked_by_keyboard_and_keep_their_place(me, tmp_path):
    classes = [f"class {k}" for k in range(30)]
    fake_audit(tmp_path, classes, count=90, flagged=FLAGGED)
    np.save(tmp_path / "work/inputs.npy", clusters(np.arange(90) % 3))
    me.open(tmp_path, "findings")
    me.press("Tab Tab Tab Tab Enter Tab")
    while me.page.evaluate("document.activeElement.tagName") != "BUTTON":
        me.press("Tab")  # the table may scroll, and then takes a turn
    me.press("Enter Enter")
    names = me.page.locator("#by-class tbody th")
    assert names.all_inner_texts() == classes[::-1]
    top = me.page.evaluate("scrollY")
    me.reload()
    assert names.all_inner_texts() == classes[::-1]
    assert me.page.evaluate("scrollY") == pytest.approx(top, abs=1) and top > 0

    me.page.focus("#map")
    me.press("= " * 25 + "Enter")
    me.page.wait_for_selector(".tile")
    assert me.text("#progress") == "0 of 90 decided."
    me.press("ArrowRight ArrowRight")
    me.reload()
    assert me.current() == "train/2"
    me.follow(me.page.locator("header [href='#findings']"))
    me.page.locator("#map").scroll_into_view_if_needed()
    box = me.page.locator("#map").bounding_box()
    me.page.mouse.move(box["x"] + 3, box["y"] + 3)
    me.page.mouse.down()
    me.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
    me.page.mouse.up()
    me.page.wait_for_selector(".tile")
    assert 0 < int(me.text("#progress").split()[2]) < 90


def test_the_findings_print_on_one_page(tabs, tmp_path):
    classes = [f"God-Morgon-Orange-Red-Grapefruit-Juice-{k}" for k in range(10)]
    fake_store(tmp_path, classes, np.arange(90) % 10, test_rows=10)
    flagged = dict.fromkeys(range(20, 40), ("wrong", 0.9)) | {5: ("no_class", 0.1)} | FLAGGED
    fake_results(tmp_path, flagged=flagged, copies=[(0, 80), (6, 7)], flaws={8: "dark"})
    np.save(tmp_path / "work/inputs.npy", clusters(np.arange(90) % 3))
    (page := tabs("chromium")).goto(write_report(tmp_path).as_uri())
    assert page.locator(".problems li").count() == 7
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


def test_the_spot_check_hides_our_opinion_and_its_answers_are_decisions(me, tmp_path):
    truth = np.arange(240) % 3
    labels = np.where(np.arange(240) < 30, (truth + 1) % 3, truth)
    source, features = write_source(tmp_path, labels, clusters(truth))
    audited(source, folder := tmp_path / "audit", features, seeds=0)
    me.open(folder, "spot")
    store = Store.open(folder)
    sample = store.index["id"].take(spot_check_rows(store)).to_pylist()
    assert me.shown() == sample[:60]
    wrong = next(image for image in sample if int(image[6:]) < 30)
    me.page.locator("#gallery").get_by_alt_text(wrong, exact=True).click()
    assert not re.search(
        "wrong|doubtful|%|→|Suggested|like", me.text("#focus") + me.text("#gallery")
    )
    me.press("a c")
    assert me.text("#matches") == "0 1 2"
    me.press(f"{truth[int(wrong[6:])]} Enter k")
    answers = me.saved()
    assert answers[0] == [wrong, "relabel", str(truth[int(wrong[6:])])] and answers[1][1] == "keep"
    if me.switch:
        me.press("Control+a k")
        me.page.click("#rank")
        me.page.wait_for_selector(".verdict:has-text('spot check of 150')", state="attached")


@once
def test_a_doubtful_label_is_never_accepted_in_bulk(me, tmp_path):
    me.open(fake_audit(tmp_path, flagged={0: ("doubtful", 0.7), 1: ("wrong", 0.95)}))
    me.press("Control+a a")
    assert me.saved() == [["train/1", "relabel", "owl"]]
    assert "doubtful It looks like dog, but the models may be at fault" in me.text(".reason")


def test_a_box_is_shown_in_its_image(me, tmp_path):
    ghost("decode", write_files(tmp_path / "in", coco()), "--out", tmp_path / "audit")
    me.open(fake_results(tmp_path / "audit", flagged={1: ("wrong", 0.9)}))
    whole, box = (me.page.locator(part).bounding_box() for part in (".scene", ".outline.current"))
    assert me.page.locator(".outline").count() == 3
    assert (
        me.page.locator(".scene img").evaluate("async i => (await i.decode(), i.naturalWidth)")
        == 40
    )
    shares = (box["x"] - whole["x"]) / whole["width"], box["height"] / whole["height"]
    assert shares == pytest.approx((8 / 40, 10 / 30), abs=0.01)


def test_copies_of_whole_images_are_shown_but_no_key_drops_their_boxes(me, tmp_path):
    ghost("decode", write_files(tmp_path / "in", coco()), "--out", folder := tmp_path / "audit")
    me.open(fake_results(folder, copies=[(0, len(Store.open(folder)) - 1)]), "copies")
    assert me.page.locator("#evidence .scene").count() == 2
    assert me.page.is_hidden("#drop-spares") and "--drop-copies" in me.text("#copy-advice")
    me.press("d Control+a d k")
    assert me.saved() == []


@once
def test_a_set_with_no_labels_has_its_copies_reviewed(me, tmp_path):
    names = ["train/a.png", "train/b.png", "train/c.png", "val/a.png"]
    write_files(tmp_path / "in", {name: encoded(scene(i % 3)) for i, name in enumerate(names)})
    audit(tmp_path / "in", tmp_path / "audit", backbone="small", cores=1)
    me.open(tmp_path / "audit", "findings")
    assert "No label could be judged, but 1 of 1 val images has a copy" in me.text(".verdict")
    assert me.page.is_hidden("#rank") and "Suspects" not in me.text("header")
    me.follow(me.page.locator(".problems a").first)
    me.press("k d")
    assert me.saved() == [["train/a.png", "keep", ""], ["val/a.png", "drop", ""]]
    ghost("apply", tmp_path / "audit", me.download(), "--out", tmp_path / "new")
    assert len([*tmp_path.glob("new/*/*.png")]) == 3


def test_unlabelled_images_take_a_suggestion_but_have_no_label_to_keep(me, tmp_path):
    truth = np.arange(66) % 3
    source, features = write_source(tmp_path, truth, clusters(truth, 0.5))
    np.savez(
        source, images=np.load(source)["images"], labels=np.where(np.arange(66) < 63, truth, np.nan)
    )
    audited(source, tmp_path / "audit", features, seeds=0)
    me.open(tmp_path / "audit", "unlabelled")
    first = me.current()
    me.press("k a")
    assert me.saved() == [[first, "relabel", str(int(first[6:]) % 3)]]
    ghost("apply", tmp_path / "audit", me.download(), "--out", tmp_path / "new.npz")
    assert np.isnan(np.load(tmp_path / "new.npz")["labels"]).sum() == 2
