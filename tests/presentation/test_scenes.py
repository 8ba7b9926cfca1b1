"""Whole images, masks and proposals in the file, on the server and in notebooks; no browser."""

import base64
import io
import json
import re

import numpy as np
import pytest
from fake_proposals import BOX_PROPOSALS, SCENES, box_audit, conclude, mask_audit, propose
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageColor
from tiny_boxes import picture

import ghost
from ghost.presentation import drawing
from ghost.presentation.html import write_report
from ghost.presentation.server import make_app
from ghost.presentation.session import Message, ReviewSession
from ghost.presentation.thumbnails import thumbnail
from ghost.results.originals import Originals


@pytest.fixture(scope="module")
def boxes(tmp_path_factory):
    return box_audit(tmp_path_factory.mktemp("boxes"))


@pytest.fixture(scope="module")
def masks(tmp_path_factory):
    return mask_audit(tmp_path_factory.mktemp("masks"))


def read_page(folder, **options):
    html = write_report(folder, **options).read_text("utf-8")
    return html, json.loads(re.search(r'application/json">(.*?)</script>', html)[1])


def has_yellow(picture):
    """Whether it has a yellow line across, and one down."""
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB"), int)
    is_yellow = (pixels[..., :2].min(axis=2) - pixels[..., 2]) > 90
    length = len(pixels) // 10
    views = (sliding_window_view(is_yellow, length, axis) for axis in (0, 1))
    return all(view.all(axis=2).any() for view in views)


def test_a_short_file_has_an_image_with_all_its_boxes_or_not_at_all(boxes, monkeypatch):
    monkeypatch.setattr("ghost.presentation.html.TABLE_SHARE", 1e-4)
    counts = set()
    for budget in range(8_000_000, 30_000_000, 3_000_000):
        data = read_page(boxes, budget=budget)[1]
        ids, images = data["ids"], data["ids"][data["firstImage"] : data["firstProposal"]]
        assert {name.partition("#")[0] for name in ids} == set(images)
        assert data["firstImage"] == sum(len(SCENES[image[-5]][1]) for image in images)
        counts.add(len(images))
    assert len(counts) > 2


def test_the_file_keeps_its_budget_and_is_written_again_without_the_originals(masks, monkeypatch):
    html, data = read_page(masks)
    kinds = [name.partition("/")[0] for name in data["pictures"]]
    assert [kinds.count(kind) for kind in ("scene", "mask", "region")] == [12, 11, 4]
    budget = len(html.encode()) - 30_000
    assert len(read_page(masks, budget=budget)[0].encode()) <= budget
    large = Originals.large
    # The few pictures of the findings are drawn anew.
    monkeypatch.setattr(Originals, "large", lambda *a: large(*a) if len(a[1]) <= 4 else 1 / 0)
    assert read_page(masks)[0] == html


def test_the_server_draws_a_mask_in_the_legends_colours_and_a_region_where_it_lies(masks):
    session = ReviewSession(masks, masks / "decisions.csv")
    client, page = make_app(session, "s").test_client(), session.audited
    layer = Image.open(io.BytesIO(client.get("/s/mask/0").data)).convert("RGBA")
    for point, name in (((0, 0), "sky"), ((0, 29), "road"), ((4, 18), "car")):
        assert layer.getpixel(point) == ImageColor.getcolor(page.colours[name], "RGBA")
    assert client.get(f"/s/region/{page.lists['proposals'][1]}").mimetype == "image/svg+xml"
    for path in ("mask/11", "region/0", f"scene/{len(page)}", f"full/{len(page) - 1}", "other/0"):
        assert client.get(f"/s/{path}").status_code == 404

    (region := np.zeros((30, 40), bool))[18:30, 24:34] = True
    [line] = drawing.outlines(region)
    assert [*line.min(axis=0), *line.max(axis=0)] == [24, 18, 34, 30]


def test_one_reviewer_holds_all_the_proposals_of_an_image(boxes, tmp_path):
    session = ReviewSession(boxes, tmp_path / "decisions.csv")
    first, other, *_, same_image = session.audited.lists["proposals"].tolist()

    def held(reviewer, claim):
        message = {"audit": session.key, "run": "", "version": 0, "changes": [], "claim": claim}
        return dict(session.exchange(Message(reviewer=reviewer, name=reviewer, **message))["held"])

    held("anna", [first])
    assert held("ben", [same_image, other]) == {first: "anna", same_image: "anna"}
    assert held("anna", [first]) == {other: "ben"}


def test_a_new_ranking_of_masks_follows_the_decisions(masks, tmp_path):
    session = ReviewSession(masks, file := tmp_path / "decisions.csv")
    page = session.audited
    no_mask, _, shifted = page.ids.take(page.lists["proposals"][:3]).to_pylist()
    file.write_text(f"id,action,label\n{shifted},reject,\n{no_mask.partition('#')[0]},drop,\n")
    before = session.ranking()["findings"]
    session.rank_again()
    after = session.ranking()["findings"]
    for words in ("proposals=shifted_mask", "proposals=no_mask", "12 images with masks"):
        assert words in before and words not in after
    assert [p.table["verdict"][1].as_py() for p in (page, session._ranking.page)] == [
        "doubtful",
        "ok",
    ]


def test_a_served_page_is_out_of_date_when_the_proposals_have_changed(tmp_path):
    folder = box_audit(tmp_path)
    before = ReviewSession(folder, folder / "decisions.csv").key
    propose(folder, BOX_PROPOSALS[1:])
    conclude(folder)
    assert ReviewSession(folder, folder / "decisions.csv").key != before


def test_a_notebook_draws_each_fault_and_counts_a_masks_pixels(boxes, masks):
    report = ghost.report(boxes)
    assert report.proposals["kind"].to_pylist() == [kind for _, kind, *_ in BOX_PROPOSALS[:5]]
    gallery = report._repr_html_().partition("The surest proposals")[2].partition("<h3>")[0]
    pictures = re.findall(r'base64,([^"]+)', gallery)
    assert len(pictures) == 5 and all(map(has_yellow, pictures))

    assert not has_yellow(
        thumbnail(np.asarray(Image.fromarray(np.asarray(picture("a"))).resize((160, 120))), 160)
    )

    report = ghost.report(masks)
    items = re.findall(r"<li>.*?</li>", report._repr_html_(), re.DOTALL)
    for item, problem in zip(items, report.problems, strict=True):
        if problem.kind == "wrong_region":
            pictures = re.findall(r'base64,([^"]+)', item)
    assert len(pictures) == 3 and all(map(has_yellow, pictures))
    axes = report.figures["class_balance"].axes[0]
    assert axes.get_title("left") == "Pixels by class and split" and not len(report.suspects)
    assert [bar.get_width() for bar in axes.patches] == [11 * 600, 11 * 520, 11 * 80]
