"""Images with no label get suggestions, count for nothing, and can be filed."""

import numpy as np
import pytest
from audits import audited, clusters
from tiny_sources import contents, csv_rows, write_files

from ghost import apply
from ghost.analysis.suggest import _teaching_order

CLASSES, TRUTH = np.array(["cat", "dog", "owl"]), np.arange(75) % 3
NAMES = [
    f"train/{CLASSES[k]}/{n:02}.png" if n < 60 else f"test/{n:02}.png" for n, k in enumerate(TRUTH)
]


def audit(home, source, names=NAMES, **settings):
    np.savez(home / "f.npz", ids=names, features=clusters(TRUTH, 0.5)[: len(names)])
    return audited(source, home / "audit", home / "f.npz", seeds=0, **settings)[0]


@pytest.mark.parametrize("form", ["folder", "table"])
def test_they_get_suggestions_change_no_verdict_and_are_filed(tmp_path, form):
    source = write_files(tmp_path / "in", NAMES)
    if form == "table":
        lines = [f"{name},{name[6:9] * (n < 60)}\n" for n, name in enumerate(NAMES)]
        (source := source / "a.csv").write_text("".join(["path,label\n", *lines]))
    table = audit(tmp_path, source)
    found = {
        image: (label, float(p)) for image, label, p in csv_rows(tmp_path / "audit/unlabelled.csv")
    }
    assert found == {
        NAMES[n]: (CLASSES[TRUTH[n]], pytest.approx(1, abs=0.1)) for n in range(60, 75)
    }
    alone = audit(tmp_path / "alone", write_files(tmp_path / "alone/in", NAMES[:60]), NAMES[:60])
    assert dict(zip(table["id"], table["p_wrong"], strict=True)) == pytest.approx(
        dict(zip(alone["id"], alone["p_wrong"], strict=True))
    )

    (file := tmp_path / "d.csv").write_text(
        "id,action,label\ntest/60.png,relabel,cat\ntest/61.png,drop,\n"
    )
    assert len(audit(tmp_path, source, decisions=file)["id"]) == 60
    assert len(csv_rows(tmp_path / "audit/unlabelled.csv")) == 13
    apply(tmp_path / "audit", out=tmp_path / "new")
    new = contents(tmp_path / "new")
    assert "test/61.png" not in new and "test/62.png" in new
    assert "test/cat/60.png" in new or b"test/60.png,cat\ntest/62.png,\n" in new["a.csv"]


def test_the_order_passes_over_what_an_earlier_answer_settles():
    points = np.array([[1, 0], [1, 0], [0, 1]], float)
    assert _teaching_order(points, np.array([0.5, 0.6, 0.2])).tolist() == [1, 2, 0]
