"""Features from the original files, and their cache."""

import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from audits import prepared, request_for
from PIL import Image
from tiny_models import tiny_dinov2
from tiny_sources import encoded, pixels, write_files
from typer.testing import CliRunner

from ghost import GhostError, embed, steps
from ghost.cli import app
from ghost.features.cache import FeatureCache
from ghost.results import layout, store_writing
from ghost.results.plan import Plan

NAMES = [f"{kind}/{i}.png" for kind in ("ant", "bee", "cat") for i in range(6)]


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    return tiny_dinov2(tmp_path_factory.mktemp("net"))


def test_features_are_computed_once_for_each_picture_and_weights(tmp_path, net, capsys):
    photos, cache = write_files(tmp_path / "photos", NAMES), tmp_path / "cache"

    def counts(out, backbone=net, **settings):
        prepared(photos, tmp_path / out, backbone=backbone, cache=cache, **settings)
        return capsys.readouterr().out.split("Features: ")[1].splitlines()[0]

    assert counts("a") == "0 cached, 18 to compute"
    (photos / "ant/0.png").rename(photos / "bee/moved.png")
    assert counts("b", shutil.copytree(net, tmp_path / "renamed")) == "18 cached, 0 to compute"
    assert (
        np.load(tmp_path / "a" / layout.INPUTS) == np.load(tmp_path / "b" / layout.INPUTS)
    ).all()
    write_files(photos, ["cat/new.png"])
    assert counts("b") == "18 cached, 1 to compute"
    assert counts("b", feature_size=28) == "0 cached, 19 to compute"
    assert counts("b", tiny_dinov2(tmp_path / "renamed", seed=1)) == "0 cached, 19 to compute"

    (cache / "mine.txt").write_text("not ours")
    assert "at 28 px: 19 images" in CliRunner().invoke(app, ["cache", f"--cache={cache}"]).output
    CliRunner().invoke(app, ["cache", f"--cache={cache}", "--clear"])
    assert [path.name for path in cache.rglob("*.*")] == ["mine.txt"]


def test_the_backbone_sees_detail_that_the_store_has_lost(tmp_path, net, monkeypatch):
    """Stripes of one pixel, across or down, shrink to the same grey."""
    monkeypatch.setattr(store_writing, "_MOST_PLAIN_BYTES", 0)
    stripes = np.tile(np.array([0, 255], np.uint8), (224, 112))
    for name, picture in {"across": stripes, "down": stripes.T}.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.fromarray(picture).save(tmp_path / "photos" / name / "0.png")
    store = prepared(tmp_path / "photos", tmp_path / "out", backbone=net, image_size=112)
    assert Plan.read(tmp_path / "out").sizes["side"] == 224
    assert (store.images.shape, store.pictures(np.arange(2)).shape) == (
        (2, 32, 32, 1),
        (2, 112, 112, 1),
    )
    across, down = embed(tmp_path / "photos", backbone=net, cache="none")
    assert np.abs(across - down).max() > 0.1


def test_embed_keeps_the_sources_order_past_a_broken_file(tmp_path, net):
    photos = write_files(tmp_path / "photos", NAMES)
    whole = embed(photos, backbone=net, cache="none")
    (photos / NAMES[2]).write_bytes(b"")
    shutil.copy(photos / NAMES[0], photos / NAMES[17])
    with pytest.warns(UserWarning, match="ant/2.png"):
        features = embed(photos, backbone=net, cache="none")
    whole[2], whole[17] = np.nan, whole[0]
    np.testing.assert_allclose(features, whole, atol=0.02)


def test_a_file_that_changes_during_the_audit_never_enters_the_cache(tmp_path, net):
    photos, out = write_files(tmp_path / "photos", NAMES), tmp_path / "out"
    request = request_for(photos, backbone=net, cache=tmp_path / "cache")
    steps.DECODE.run(out, request)
    steps.PLAN.run(out, request)
    (photos / NAMES[0]).write_bytes(encoded(pixels("another")))
    with pytest.raises(GhostError, match=r"ant/0\.png changed during the audit"):
        steps.PREPARE.run(out, request)
    assert not list(tmp_path.glob("cache/**/*.arrow"))


def test_jobs_may_add_the_same_pictures_and_a_damaged_shard_is_missed(tmp_path):
    cache, digests = FeatureCache(tmp_path), np.array([7, 2**63 + 1, 3], np.uint64)
    cache.add(digests[2:], np.array([[3.0]]))
    next(tmp_path.iterdir()).write_bytes(b"cut")
    for _ in range(2):
        cache.add(digests[:2], np.array([[1.0], [2.0]]))
    assert cache.has(digests).tolist() == [True, True, False]
    assert cache.read(digests[[1, 0, 1]]).ravel().tolist() == [2, 1, 2]


def test_no_changed_byte_of_a_shard_reaches_the_features(tmp_path):
    cache, digests = FeatureCache(tmp_path), np.array([7, 9], np.uint64)
    cache.add(digests, values := np.array([[1.0, 2.0], [3.0, 4.0]]))
    shard = next(tmp_path.iterdir())
    whole, lost = shard.read_bytes(), 0
    for at in range(0, len(whole), 7):
        shard.write_bytes(whole[:at] + bytes([whole[at] ^ 0x44]) + whole[at + 1 :])
        if cache.has(digests).any():
            assert (cache.read(digests) == values).all()
        else:
            lost += 1
    assert lost > 0


def test_another_backbones_shard_is_not_trusted(tmp_path):
    digests = np.array([7], np.uint64)
    FeatureCache(tmp_path / "one").add(digests, np.ones((1, 2)))
    assert not FeatureCache((tmp_path / "one").rename(tmp_path / "other")).has(digests).any()


def test_a_cache_that_takes_no_files_is_read_and_the_rest_kept_elsewhere(tmp_path, monkeypatch):
    digests, folders = np.array([7, 9], np.uint64), (tmp_path / "shared", tmp_path / "out")
    FeatureCache.open("key", *folders).add(digests[:1], np.array([[1.0]]))
    monkeypatch.setattr("ghost.features.cache.TemporaryFile", Mock(side_effect=PermissionError))
    (cache := FeatureCache.open("key", *folders)).add(digests[1:], np.array([[2.0]]))
    assert cache.read(digests).ravel().tolist() == [1, 2]
    assert [len(list(folder.rglob("*.arrow"))) for folder in folders] == [1, 1]


def test_an_audit_goes_on_without_a_home_for_its_cache(tmp_path, net, capsys):
    (tmp_path / "home").touch()
    photos = write_files(tmp_path / "photos", NAMES)
    prepared(photos, tmp_path / "out", backbone=net, cache=tmp_path / "home/.cache")
    assert len(np.load(tmp_path / "out" / layout.INPUTS)) == len(NAMES)
    assert "cannot write to the feature cache" in capsys.readouterr().err
