import base64
import io
import json
import re

import numpy as np
import pytest
from fake_audit import fake_audit, fake_results, fake_store
from PIL import Image

from ghost.errors import GhostError
from ghost.presentation.html import BUDGET, write_report
from ghost.presentation.thumbnails import thumbnail


def read_page(folder, **options):
    html = write_report(folder, **options).read_text("utf-8")
    return html, json.loads(re.search(r'application/json">(.*?)</script>', html)[1])


def listed(data, name):
    packed = data["lists"][name]
    rows = np.frombuffer(base64.b64decode(packed["bytes"]), packed["type"]).tolist()
    return [int(data["ids"][row][6:]) for row in rows if f"small/{row}" in data["pictures"]]


def test_a_thousand_classes_stay_within_budget_and_say_what_is_left_out(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (4000, 16, 16, 3), dtype=np.uint8)
    fake_store(tmp_path, [f"c{k}" for k in range(1000)], np.arange(4000) % 1000, images=images)
    flagged = {row: ("wrong", row / 4000) for row in range(3000, 4000)}
    fake_results(tmp_path, cells={(k, k + 1): 1 for k in range(999)}, flagged=flagged)
    budget = 1_500_000
    html, data = read_page(tmp_path, budget=budget)

    assert 0.95 * budget < len(html.encode()) <= budget < BUDGET < 25e6
    suspects = listed(data, "suspects")
    assert 0 < len(suspects) < 1000
    assert suspects == list(range(3999, 3999 - len(suspects), -1))
    assert f"{len(suspects)} of the 1,000 suspects" in html
    assert "first 100 of 999 pairs" in html


def test_a_small_audit_leaves_nothing_out_and_its_typical_images_are_sure_ones(tmp_path):
    flagged = {0: ("ambiguous", 0.0), 1: ("wrong", 0.9)}
    html, data = read_page(fake_audit(tmp_path, count=15, flagged=flagged, unjudged=[3]))
    assert 'id="left-out"' not in html
    assert len(data["pictures"]) == 15
    assert sorted(data["typical"]["0"][:3]) == [6, 9, 12]


def test_copies_under_different_labels_lead_the_suspects(tmp_path):
    data = read_page(fake_audit(tmp_path, flagged={9: ("wrong", 0.99)}, copies=[(0, 3), (4, 5)]))[1]
    assert [*sorted(listed(data, "suspects")[:2]), *listed(data, "suspects")[2:]] == [4, 5, 9]


def test_a_rare_verdict_is_not_crowded_out_of_a_full_page(tmp_path):
    flagged = dict.fromkeys(range(500), ("ambiguous", 0.4)) | {500: ("no_class", 0.01)}
    whole = len(read_page(fake_audit(tmp_path, count=600, flagged=flagged))[0])
    suspects = listed(read_page(tmp_path, budget=whole - 90_000)[1], "suspects")
    assert len(suspects) < 200
    assert suspects[-1] == 500


def test_the_page_given_as_the_folder_is_told_so(tmp_path):
    with pytest.raises(GhostError, match=r"report\.html is a file; give the audit's folder"):
        write_report(write_report(fake_audit(tmp_path)))


def test_two_classes_have_no_matrix(tmp_path):
    html, _ = read_page(fake_audit(tmp_path, ["a", "b"]))
    assert "With two classes there is no sanity matrix" in html
    assert 'class="square"' not in html


def test_small_grey_images_lose_nothing_and_photographs_keep_their_colour():
    def decoded(pixels):
        return Image.open(io.BytesIO(base64.b64decode(thumbnail(pixels, 96))))

    grey = np.random.default_rng(0).integers(0, 256, (28, 28, 1), dtype=np.uint8)
    np.testing.assert_array_equal(decoded(grey).convert("L"), grey[..., 0])
    photograph = decoded(np.full((128, 128, 3), (200, 30, 90), dtype=np.uint8))
    assert photograph.size == (96, 96)
    assert photograph.getpixel((48, 48)) == pytest.approx((200, 30, 90), abs=4)


def test_images_decoded_again_since_the_audit_are_refused(tmp_path):
    fake_audit(tmp_path)
    fake_store(tmp_path, ["cat", "dog", "owl"], [0] * 60)
    with pytest.raises(GhostError, match="changed after its audit"):
        write_report(tmp_path)
    assert not (tmp_path / "report.html").exists()
