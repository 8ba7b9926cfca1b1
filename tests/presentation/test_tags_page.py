"""Tags, and "both are right", on the page in a real browser."""

import pytest
from audits import audited, prepared
from fake_audit import fake_results
from tiny_tags import NAMES, tagged_source

from ghost.dataset.tags import label_of, tags_in
from ghost.decisions.reading import read_decisions
from ghost.results.store import Store

pytestmark = pytest.mark.slow


def test_tags_are_added_and_removed_by_keyboard(me, tmp_path):
    source, features, truth = tagged_source(tmp_path / "source", rows=150, wrong=9)
    table, _ = audited(source, folder := tmp_path / "out", features, seeds=0)
    me.open(folder)
    first, second, third = me.shown()[:3]
    rows = [int(name[2:-4]) for name in (first, second)]
    assert NAMES[rows[0] % 3] in me.text("#accept-text")
    me.press("a c t r Enter s k Enter Enter k")
    edited = label_of({*tags_in(table["label"][rows[1]])} ^ {"tree", "sky"})
    saved = [[first, "relabel", truth[rows[0]]], [second, "relabel", edited], [third, "keep", ""]]
    assert me.saved() == saved
    path = me.download()
    assert read_decisions(Store.open(folder), [path]).outcomes[rows[1]] == edited
    me.press("u u u")
    me.load(path.read_bytes())
    assert sorted(me.saved()) == sorted(saved)
    if me.switch:
        me.page.click("#rank")
        me.until("document.getElementById('message').textContent.includes('Ranked again')")
        assert "still have a missing or extra tag" in me.page.text_content(".verdict")
        given = table["label"][int(me.shown()[0][2:-4])]
        assert me.text(".tile p") == given.replace("|", ", ")


def test_both_are_right_on_the_images_of_the_matrix(me, tmp_path):
    source, features, _ = tagged_source(tmp_path / "source", rows=30)
    source.write_text("path,label\n" + "".join(f"im{n}.png,{NAMES[n % 3]}\n" for n in range(30)))
    prepared(source, folder := tmp_path / "out", features)
    fake_results(folder, cells={(1, 0): 3})
    me.open(folder, "cell=1,0")
    first = me.current()
    me.press("b")
    assert me.saved() == [[first, "relabel", "sea|sky"]]
    me.open(folder, "all")
    assert me.page.is_hidden("#both")
