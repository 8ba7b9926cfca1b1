import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from audits import audited, clusters, prepared, request_for, write_source
from tiny_sources import encoded, image_table, pixels, write_files, write_shard
from typer.testing import CliRunner

from ghost import GhostError, apply, class_probabilities, steps
from ghost.cli import app
from ghost.files.runs import is_finished
from ghost.presentation.figures.results import plot
from ghost.presentation.html import write_report
from ghost.results import layout
from ghost.results.plan import Plan
from ghost.settings import Settings
from ghost.steps import timing
from ghost.steps.choose import PHOTO_BACKBONE, default_backbone
from ghost.steps.decode import decode
from ghost.steps.estimate import announcement

NAMES = [f"{kind}/{i}.png" for kind in ("ant", "bee", "cat") for i in range(6)]


def test_a_folder_and_a_shuffled_parquet_file_give_the_same_table(tmp_path):
    shuffled = np.random.default_rng(0).permutation(NAMES).tolist()
    table = image_table(shuffled, label=[name[:3] for name in shuffled])
    sources = write_files(tmp_path / "photos", NAMES), write_shard(tmp_path / "p.parquet", table)
    a, b = (audited(s, tmp_path / f"{s.stem} out", backbone="small", epochs=2)[0] for s in sources)
    for name in a.keys() - {"index"}:
        np.testing.assert_equal(*([*own[name][own["id"].argsort()]] for own in (a, b)), name)


def test_photographs_get_a_pretrained_backbone_and_sketches_the_small_net(tmp_path):
    sources = write_files(tmp_path / "photos", NAMES), write_source(tmp_path, np.arange(6) % 3)[0]
    stores = (decode(str(source), tmp_path / f"{source.stem} out") for source in sources)
    assert [default_backbone(store, Settings()) for store in stores] == [PHOTO_BACKBONE, "small"]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.zeros((5, 3)), r"shape \(5, 3\), but the source lists 6"),
        (np.where(np.arange(6)[:, None] == 4, np.nan, np.ones((6, 3))), "train/4 hold NaN"),
        (np.ones((6, 3)), "all training images have the same features"),
        (np.array([{}] * 6), "cannot read the features"),
    ],
)
def test_bad_features_are_refused(tmp_path, features, message):
    source, path = write_source(tmp_path, np.arange(6) % 3, features)
    with pytest.raises(GhostError, match=message):
        prepared(source, tmp_path / "out", path)


def test_features_stay_with_their_images_past_a_skipped_file(tmp_path):
    photos = write_files(tmp_path / "photos", NAMES)
    (photos / NAMES[2]).write_bytes(b"")
    np.save(tmp_path / "f.npy", np.eye(3)[np.arange(18) // 6])
    store = prepared(photos, tmp_path / "out", tmp_path / "f.npy")
    inputs = np.load(tmp_path / "out" / layout.INPUTS)
    assert (inputs.argmax(1) == store.labels[store.digests.argsort()]).all()


def test_the_estimate_is_the_timed_step_times_the_steps(tmp_path, monkeypatch):
    labels = np.arange(60_000) % 10
    np.savez(tmp_path / "s.npz", images=np.zeros((60_000, 4, 4), np.uint8), labels=labels)
    decode(str(tmp_path / "s.npz"), tmp_path / "out")
    monkeypatch.setattr(timing, "seconds_per_step", lambda *_: 3.0)
    said = CliRunner().invoke(app, ["plan", str(tmp_path / "out"), "--preset=paper"]).output
    days = 20 * 250 * (60_000 // 128) * 3.0 / 86_400
    assert f"{days:.0f} core-days for the sanity matrix" in said
    assert "not counting the search for neighbours and the judging" in said
    assert "boxes or masks" not in said
    dense = replace(Plan.read(tmp_path / "out"), token_weights="weights")
    assert "boxes or masks in their whole images takes some minutes" in announcement(dense, 20, 1)


def test_a_step_runs_again_only_for_what_it_depends_on(tmp_path):
    source, features = write_source(tmp_path, np.arange(60) % 3)
    out = tmp_path / "out"

    def rerun(**settings):
        before = {path: path.stat().st_mtime_ns for path in out.glob("work/keys/*")}
        audited(source, out, features, seeds=1, epochs=1, **settings)
        return {p.stem for p in out.glob("work/keys/*") if p.stat().st_mtime_ns != before.get(p)}

    assert len(rerun()) == 11
    assert rerun() == set()
    assert rerun(threshold=0.3) == {"aggregate", "conclude"}
    source.touch()
    features.touch()
    assert rerun(threshold=0.3) == {"decode", "plan"}
    os.truncate(out / layout.BELIEFS, 100)
    assert rerun(threshold=0.3) == {"judge"}


def test_no_verdict_is_read_for_an_image_that_has_been_replaced(tmp_path):
    photos, out = write_files(tmp_path / "photos", NAMES), tmp_path / "out"
    np.save(tmp_path / "f.npy", clusters(np.arange(18) // 6))
    audited(photos, out, tmp_path / "f.npy", seeds=0)
    write_report(out)
    (photos / NAMES[0]).write_bytes(encoded(pixels("another")))
    steps.DECODE.update(out, request_for(photos))  # where the next audit is interrupted
    for read in (
        lambda: apply(out, out=tmp_path / "fixed", accept_above=0.9),
        lambda: write_report(out),
        lambda: plot("suspects", out),
        lambda: class_probabilities(out),
    ):
        with pytest.raises(GhostError, match="older state"):
            read()
    assert not (tmp_path / "fixed").exists()


def test_a_newer_format_is_named_and_never_taken_for_damage(tmp_path):
    table = pa.table({"a": [1]}).replace_schema_metadata({"format_version": "99"})
    path = write_shard(tmp_path / "seed_0.arrow", table, "file")
    with pytest.raises(GhostError, match=r"format 99.*upgrade"):
        is_finished(path)
