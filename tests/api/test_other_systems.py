import os
import subprocess
import sys

import pytest
import torch
from audits import ROOT
from tiny_models import tiny_dinov2

from ghost.kernels.loss import cpu, reference
from ghost.kernels.loss.compiled import compiled_kernel

USE = """
import sys, numpy as np, torch, ghost
from PIL import Image
from pathlib import Path

rng = np.random.default_rng(0)
for i in range(90):
    Path(f"photos/{i % 3}").mkdir(parents=True, exist_ok=True)
    Image.fromarray(rng.integers(0, 255, (40, 40, 3), np.uint8)).save(f"photos/{i % 3}/{i}.png")
settings = dict(backbone=sys.argv[1], feature_size=28, seeds=2, epochs=1, cores=2, cache="cache")
held = ghost.audit("photos", "audit", **settings)
Path("decisions.csv").write_text("id,action,label\\n0/3.png,relabel,1\\n")
ghost.apply("audit", "decisions.csv", out="fixed")
Path("photos/0/0.png").unlink()
print(len(ghost.audit("photos", "audit", **settings)))
print(len(ghost.check_labels(np.arange(90) % 3, features=rng.normal(size=(90, 8)))))
print(ghost.ghost_loss(torch.zeros(4, 3, 16), torch.zeros(4, dtype=torch.long)).item())
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="pretends through /proc")
def test_the_core_and_a_local_audit_keep_to_what_windows_allows(tmp_path):
    pretence = {
        "PYTHONPATH": str(ROOT / "tests/support/like_windows"),
        "LIKE_WINDOWS_UNDER": str(tmp_path),
    }
    command = [sys.executable, "-P", "-c", USE, tiny_dinov2(tmp_path / "weights")]
    environment = os.environ | pretence | {"CC": "false"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [*map(float, done.stdout.split()[-3:])] == pytest.approx([89, 90, 0.45])


def test_without_openmp_the_loss_still_has_its_kernel_and_says_so(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    with pytest.warns(UserWarning, match="no OpenMP"):
        kernel = compiled_kernel.__wrapped__(16, torch.float32)
    monkeypatch.setattr(cpu, "compiled_kernel", lambda *_: kernel)
    z = torch.randn(512, 10, 16, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(cpu.distance(z), reference.distance(z))
