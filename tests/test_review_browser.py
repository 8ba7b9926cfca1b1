"""The review page, opened from disk in real Chromium."""

import csv
import io
import os
import shutil

import numpy as np
import pytest
from fake_audit import ODD_NAMES, fake_audit, fake_results, fake_store
from PIL import Image
from typer.testing import CliRunner

from ghost.cli import app
from ghost.data.store import Store
from ghost.files.csv_out import guard
from ghost.review.report import write_report

pytestmark = pytest.mark.slow

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Row i is a cat, dog or owl by i modulo 3, and the suggestion is the next of those.
FLAGGED = {4: ("wrong", 0.9), 2: ("no_class", 0.7), 9: ("wrong", 0.8), 3: ("ambiguous", 0.4)}


@pytest.fixture(scope="module")
def browser():
    missing = pytest.fail if os.environ.get("GHOST_REQUIRE_TOOLS") == "1" else pytest.skip
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        missing("needs chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("needs playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Any console message, script error or request beyond the page itself fails the test."""
    faults = []

    def on_request(request):
        if not request.url.startswith("data:") and "/report.html" not in request.url:
            faults.append(request.url)

    with browser.new_context() as context:
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", on_request)
        yield context.new_page()
    assert faults == []


def review(page, folder, view="suspects"):
    page.goto("about:blank")
    page.goto(f"{write_report(folder).as_uri()}#{view}")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def shown(page):
    return page.locator(".tile img").evaluate_all("images => images.map(image => image.alt)")


def current(page):
    return page.locator(".subject img").first.get_attribute("alt")


def export(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path()


def saved(page):
    with export(page).open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "action", "label"]
    return rows


def load(page, content):
    page.evaluate("document.getElementById('message').hidden = true")
    data = content if isinstance(content, bytes) else content.encode()
    page.set_input_files("#file", {"name": "d.csv", "mimeType": "text/csv", "buffer": data})
    page.wait_for_selector("#message")
    return page.inner_text("#message")


def ghost(*arguments):
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_from_a_cell_to_a_corrected_folder(page, tmp_path):
    classes = ["=1+1", "$a_b$ <i>é", 'say "a, b"; c']
    source, folder, new = tmp_path / "photos", tmp_path / "my audit", tmp_path / "new"
    for i in range(18):
        path = source / classes[i % 3] / f"-img, 'é' {i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 20), (10 * i, 0, 200)).save(path)
    ghost("decode", source, "--out", folder, "--cores", 1)
    first, second, _ = map(Store.open(folder).classes.index, classes)
    fake_results(folder, cells={(first, second): 5, (second, first): 2})
    ghost("report", folder)

    page.goto((folder / "report.html").as_uri())
    assert "0 labels look wrong." in page.inner_text("#findings")
    page.get_by_title(f"Labelled {classes[0]}, also seen as {classes[1]}").click()
    page.wait_for_selector(".tile")
    accepted, dropped, kept, moved, _ = shown(page)
    box = page.locator(".subject img").bounding_box()
    assert box["width"] == pytest.approx(2 * box["height"], abs=1) and box["width"] > 150
    press(page, "a d k c s a y Enter d u")
    page.reload()
    assert page.inner_text("#progress") == "4 of 5 decided."
    assert saved(page) == [
        [f"'{accepted}", "relabel", classes[1]],
        [f"'{dropped}", "drop", ""],
        [f"'{kept}", "keep", ""],
        [f"'{moved}", "relabel", classes[2]],
    ]
    ghost("apply", folder, export(page), "--out", new)

    before, after = (
        {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.png")}
        for root in (source, new)
    )
    del before[dropped]
    before[accepted.replace(classes[0], classes[1])] = before.pop(accepted)
    before[moved.replace(classes[0], classes[2])] = before.pop(moved)
    assert after == before


def test_suspects_come_worst_first_with_evidence_and_filters(page, tmp_path):
    fake_store(tmp_path, ["cat", "dog", "owl"], np.arange(30) % 3, test_rows=3)
    review(page, fake_results(tmp_path, flagged=FLAGGED | {28: ("wrong", 0.5)}))
    assert shown(page) == ["train/4", "train/9", "train/2", "test/1", "train/3"]
    evidence = " ".join(page.inner_text("#evidence").split())
    for words in ("90% chance", "Given label dog", "Suggested owl", "of 20 seeds"):
        assert words in evidence
    assert page.locator(".examples h3").all_inner_texts() == ["Typical of dog", "Typical of owl"]
    assert page.locator(".examples img").count() == 8

    page.select_option("#verdict", "wrong")
    assert shown(page) == ["train/4", "train/9", "test/1"]
    page.select_option("#class", "dog")
    assert shown(page) == ["train/4", "test/1"]
    page.select_option("#split", "test")
    assert shown(page) == ["test/1"]
    page.click("#keep")
    page.check("#undecided")
    assert page.inner_text("#evidence") == "No images in this list."
    page.reload()
    page.select_option("#verdict", "ok")
    assert len(shown(page)) == 25


def test_a_selection_is_decided_and_undone_at_once(page, tmp_path):
    review(page, fake_audit(tmp_path, flagged=FLAGGED))
    page.locator(".tile").nth(1).click()
    page.locator(".tile").nth(2).click(modifiers=["Shift"])
    page.click("#accept")
    first = [["train/9", "relabel", "dog"], ["train/2", "relabel", "cat"]]
    assert saved(page) == first
    assert current(page) == "train/3"

    press(page, "Control+a c d o g Enter")
    assert [row[1:] for row in saved(page)] == [["keep", ""]] + [["relabel", "dog"]] * 3
    press(page, "Control+z")
    assert saved(page) == first
    press(page, "ArrowRight r")
    assert saved(page) == first[1:]


def test_a_second_class_that_merely_fits_is_accepted_only_one_by_one(page, tmp_path):
    review(page, fake_audit(tmp_path, flagged=FLAGGED))
    press(page, "Control+a a")
    assert [row[0] for row in saved(page)] == ["train/4", "train/9", "train/2"]
    assert "Also fits dog" in " ".join(page.inner_text("#evidence").split())
    press(page, "a")
    assert saved(page)[-1] == ["train/3", "relabel", "dog"]


def test_a_key_held_down_decides_one_image(page, tmp_path):
    review(page, fake_audit(tmp_path, flagged=FLAGGED))
    for _ in range(3):
        page.keyboard.down("d")
    assert saved(page) == [["train/4", "drop", ""]]


def test_the_recent_share_tells_when_to_stop(page, tmp_path):
    review(page, fake_audit(tmp_path, count=99, flagged=dict.fromkeys(range(70), ("wrong", 0.9))))
    press(page, "a d k k")
    assert page.inner_text("#recent") == "Really wrong: 2 of your last 4 suspects (50%)."
    page.click("#select-page")
    press(page, "k")
    assert "0 of your last 30 suspects (0%). A fair place to stop." in page.inner_text("#recent")
    assert (current(page), page.inner_text("#page")) == ("train/60", "61\u201370 of 70")


def test_a_twin_takes_the_label_of_its_pair_but_they_never_swap(page, tmp_path):
    review(page, fake_audit(tmp_path, twins=[(0, 5)], unjudged=[0]), "twins")
    assert page.locator(".subject").count() == 2
    press(page, "Control+a a")
    assert saved(page) == []
    press(page, "Escape a a")
    assert saved(page) == [["train/0", "relabel", "owl"]]


def test_decisions_stay_with_their_own_audit(page, tmp_path):
    review(page, fake_audit(tmp_path / "a", flagged=FLAGGED))
    press(page, "d")
    for name, images, count in [("b", 60, 0), ("a", 61, 0), ("a", 60, 1)]:
        review(page, fake_audit(tmp_path / name, count=images, flagged=FLAGGED))
        assert len(saved(page)) == count


def test_two_tabs_do_not_overwrite_each_other(page, tmp_path):
    review(page, fake_audit(tmp_path, flagged=FLAGGED))
    other = page.context.new_page()
    other.goto(page.url)
    press(other, "ArrowRight d")
    page.wait_for_selector(".tile .chip")
    press(page, "k")
    page.reload()
    assert saved(page) == [["train/9", "drop", ""], ["train/4", "keep", ""]]


def test_a_browser_without_storage_says_so_and_still_exports(page, tmp_path):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    review(page, fake_audit(tmp_path, flagged=FLAGGED))
    press(page, "d")
    assert "will not keep your decisions" in page.inner_text("#message")
    assert saved(page) == [["train/4", "drop", ""]]


def test_odd_names_stay_text_and_are_guarded_like_every_other_csv(page, tmp_path):
    ids = ["=a", "'=a", "''+b", "-1", "-1.5", "-1x", "-\u0663", "-1\n", "@c", "\td", "'e", " f "]
    ids += ["</script><img src=x>", "<!--", "g\r\nh", "__proto__", "{{ 1 }}"]
    fake_store(tmp_path, ODD_NAMES, np.arange(len(ids)) % 5, ids=ids)
    flagged = dict.fromkeys(range(len(ids)), ("wrong", 0.9))
    review(page, fake_results(tmp_path, cells={(2, 1): 1}, flagged=flagged))
    assert shown(page) == ids
    assert page.locator("th[scope=row]").all_text_contents() == ODD_NAMES
    press(page, "Control+a a")
    expected = [
        [guard(name), "relabel", guard(ODD_NAMES[(i + 1) % 5])] for i, name in enumerate(ids)
    ]
    assert saved(page) == expected

    # As a spreadsheet saves it: semicolons, a byte-order mark, CRLF, and 007 turned into 7.
    text = io.StringIO()
    rows = [[name, "Relabel ", label.replace("007", "7"), ""] for name, _, label in expected]
    csv.writer(text, delimiter=";").writerows(
        [["\ufeffID", "Action", "Label", ""], *rows, [""] * 4]
    )
    press(page, "u")
    assert saved(page) == []
    assert f"Loaded {len(ids)} decisions" in load(page, text.getvalue())
    assert saved(page) == expected


def test_a_bad_file_is_named_and_changes_nothing(page, tmp_path):
    review(page, fake_audit(tmp_path, flagged=FLAGGED))
    press(page, "d")
    start = "id,action,label\ntrain/4,keep,\n"
    for content, message in [
        (start + "train/999,drop,", 'Row 3: this audit has no image "train/999"'),
        (start + "train/9,relabel,fox", 'Row 3: this audit has no class "fox"'),
        (start + "train/9,burn,", 'Row 3: the action "burn"'),
        (start + "train/9,keep,owl", 'Row 3: the action is keep, but the image is labelled "cat"'),
        (start + "train/4,drop,", "another decision"),
        ("path,label\na,b", "no header"),
        (start.encode("utf-16"), "UTF-8"),
    ]:
        assert message in load(page, content)
    assert saved(page) == [["train/4", "drop", ""]]


def test_decisions_on_images_that_the_page_left_out_are_kept(page, tmp_path):
    fake_audit(tmp_path, flagged=FLAGGED)
    page.goto(f"{write_report(tmp_path, budget=0).as_uri()}#suspects")
    assert "not on this page: 1" in load(page, "id,action,label\ntrain/9,relabel,owl\n")
    assert saved(page) == [["train/9", "relabel", "owl"]]


@pytest.mark.parametrize("size", [(360, 740), (1280, 720)])
def test_nothing_spills_sideways_and_the_buttons_are_in_reach(page, tmp_path, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    classes = [f"{'long' * 20}{k}" for k in range(12)]
    folder = fake_audit(tmp_path, classes, cells={(0, 1): 2}, flagged=FLAGGED, twins=[(0, 1)])
    for view in ("findings", "twins", "suspects"):
        review(page, folder, view)
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    assert page.locator("#drop").bounding_box()["y"] < size[1] - 20
