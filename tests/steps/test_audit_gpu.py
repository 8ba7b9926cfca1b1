import numpy as np
import pytest
from tiny_models import tiny_dinov2

import ghost

pytestmark = pytest.mark.gpu


def test_features_are_the_cpus(tmp_path):
    settings = {"backbone": tiny_dinov2(tmp_path), "feature_size": 70, "cache": "none"}
    ours, cpus = (ghost.embed("fashion-sample", device=d, **settings) for d in ("cuda", "cpu"))
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(cpus, axis=1)
    assert ((ours * cpus).sum(axis=1) / lengths).min() > 0.99


@pytest.mark.parametrize("frozen", [False, True])
def test_a_whole_audit_runs_on_the_card(tmp_path, capfd, frozen):
    backbone = tiny_dinov2(tmp_path / "weights") if frozen else "small"
    settings = {"backbone": backbone, "seeds": 2, "cores": 2, "cache": "none", "device": "cuda"}
    table = ghost.audit("fashion-sample", tmp_path / "out", **settings)
    said = capfd.readouterr().out
    assert "on GPU" in said and "on the CPU" not in said
    assert table["verdict"].to_pylist().count("ok") > len(table) / 2
