"""A set with one class or none gets every check that needs no classes."""

import json

import numpy as np
import pytest
from audits import run_command
from PIL import Image
from tiny_sources import encoded, write_files

import ghost
from ghost import GhostError
from ghost.api.gate import check_limits


def picture(number):
    coarse = np.random.default_rng(number).integers(0, 256, (8, 8), np.uint8)
    return encoded(Image.fromarray(coarse).resize((24, 24), Image.Resampling.BICUBIC))


def source_files(kind):
    """val/10 is a copy of train/0."""
    names = {f"{'val' if n >= 8 else 'train'}/{{}}{n}": picture(n % 10) for n in range(11)}
    if kind != "boxes":
        return {name.format("cat/" * (kind == "one")) + ".png": x for name, x in names.items()}
    files = {f"images/{name.format('')}.png": content for name, content in names.items()}
    files |= {f"labels/{name.format('')}.txt": b"0 0.5 0.5 0.6 0.6\n" for name in names}
    return files | {"data.yaml": b"train: images/train\nval: images/val\nnames: [cat]\n"}


@pytest.mark.parametrize("kind", ["one", "none", "boxes"])
def test_a_leak_is_found_and_dropped_but_no_label_passes_as_checked(tmp_path, kind):
    source, out = write_files(tmp_path / "source", source_files(kind)), tmp_path / "out"
    table = ghost.audit(source, out, backbone="small", cores=1)
    assert set(table["verdict"].to_pylist()) == {"not_judged"} and not (out / "runs").exists()
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["leaks"]["val"]["with_a_copy_in_train"], summary["interval"]) == (1, None)
    assert ",leak," in (out / "issues.csv").read_text()
    assert "No label could be judged" in (out / "report.html").read_text()
    for limit, passes in {"wrong": False, "no-class": False, "leaks": False, "flaws": True}.items():
        assert all(x.passed for x in check_limits(out, {limit: 0.3}, None)) == passes, limit

    ghost.apply(out, drop_copies="leaks", out=tmp_path / "fixed")
    assert sorted(path.stem for path in tmp_path.glob("fixed/**/val/**/*.png")) == ["8", "9"]
    with pytest.raises(GhostError, match="fewer than two classes"):
        run_command("probabilities", out, "--out", tmp_path / "p.csv")
