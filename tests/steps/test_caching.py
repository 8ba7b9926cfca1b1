"""Audits that share a cache give what each gives alone."""

import numpy as np
import pytest
from audits import clusters, run_command
from PIL import Image

import ghost
from ghost.analysis import feature_map
from ghost.checks import confirm, flaws
from ghost.images import pixels
from ghost.presentation import pictures
from ghost.results import layout, store_writing
from ghost.steps import judge, pool

pytestmark = pytest.mark.filterwarnings("ignore")
IMAGES = 24
COSTLY = (
    (pixels, "decode_file"),
    (confirm, "_matches"),
    (flaws, "_measures"),
    (judge, "read_judge_inputs"),
    (feature_map, "_laid_out"),
    (pool, "_train"),
    (pictures, "thumbnail"),
)


def photograph(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((100, 90), Image.Resampling.BICUBIC)


def write_labels(source, labels):
    rows = [f"{row}.png,{label}" for row, label in enumerate(labels)]
    (source / "labels.csv").write_text("\n".join(["path,label", *rows]))


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Audits the source into a folder, and gives its results and the costly work that it did."""
    monkeypatch.delenv("GHOST_CACHE_GB")
    monkeypatch.setattr(store_writing, "_MOST_PLAIN_BYTES", 0)
    monkeypatch.setattr(ghost.steps, "FIGURES", {"twins": ghost.steps.FLAWS})
    (source := tmp_path / "source").mkdir()
    for row in range(IMAGES):
        photograph(row).save(source / f"{row}.png")
    photograph(0).crop((8, 8, 92, 84)).save(source / "1.png")
    write_labels(source, np.arange(IMAGES) % 3)
    calls = []
    for module, name in COSTLY:

        def noted(*arguments, name=name, function=getattr(module, name), **options):  # noqa: B008
            calls.append(name)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, noted)

    def run(out, cache=tmp_path / "cache", seed=0):
        calls.clear()
        features = clusters(np.arange(IMAGES) % 3, seed=seed)
        settings = {"seeds": 1, "epochs": 1, "image_size": 72, "cores": 1, "cache": str(cache)}
        ghost.audit(source, tmp_path / out, features=features, quiet=True, **settings)
        files = *layout.TABLES, layout.IMAGES, layout.PICTURES, layout.INDEX, layout.SELF_CHECK
        return {file: (tmp_path / out / file).read_bytes() for file in files}, calls.copy()

    return run


def test_a_second_audit_repeats_nothing_and_a_changed_set_only_what_changed(audit, tmp_path):
    first, calls = audit("first")
    assert set(calls) == {name for _, name in COSTLY}
    assert b"copy" in first[layout.TWINS_CSV]
    assert audit("second") == (first, [])

    photograph(99).save(tmp_path / "source/5.png")
    write_labels(tmp_path / "source", [1, *np.arange(1, IMAGES) % 3])
    changed, calls = audit("changed", seed=1)
    assert calls.count("decode_file") == 1
    kept = sorted((tmp_path / "cache").rglob("*"))
    alone, calls = audit("alone", "none", seed=1)
    assert calls.count("decode_file") == IMAGES
    assert changed == alone != first
    assert sorted((tmp_path / "cache").rglob("*")) == kept

    assert "Deleted" in run_command("cache", "--clear", "--cache", tmp_path / "cache")
    assert not list((tmp_path / "cache").rglob("*.arrow"))
