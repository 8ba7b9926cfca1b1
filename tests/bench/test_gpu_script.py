"""scripts/gpu.py, on a host that lacks most of the package's dependencies."""

import os
import shutil
import subprocess
import sys

import pytest
from audits import ROOT

pytestmark = pytest.mark.slow

NEVER_THERE = "faiss flask pooch snakemake waitress"
IN_WHEELS = "platformdirs pycocotools pydantic"
COMPANIONS = "PIL hypothesis matplotlib psutil pyarrow scipy threadpoolctl tifffile tqdm typer yaml"


def python_without(packages, tmp_path, *arguments):
    blocker = f"import sys; sys.modules.update(dict.fromkeys({packages.split()}))"
    (tmp_path / "sitecustomize.py").write_text(blocker)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_the_kernels_part_needs_only_torch_and_pytest(tmp_path):
    arguments = "kernel", "--device=cpu", "--quick", "--out", tmp_path / "it's out"
    absent = f"{NEVER_THERE} {IN_WHEELS} {COMPANIONS}"
    done = python_without(absent, tmp_path, ROOT / "scripts/gpu.py", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "kernel: rehearsed, with no GPU test run" in done.stdout
    assert "Its speed against eager" in (tmp_path / "it's out/kernel.md").read_text()


def test_the_other_parts_import_only_what_such_a_host_has(tmp_path):
    code = "import sys, ghost.bench.loss, ghost.bench.training\n"
    code += f"for name in {IN_WHEELS.split()}: del sys.modules[name]\n"
    code += "import ghost.bench.headline, ghost.steps.render"
    done = python_without(f"{NEVER_THERE} {IN_WHEELS}", tmp_path, "-c", code)
    assert done.returncode == 0, done.stderr


def test_a_part_that_is_asked_for_fails_without_its_files(tmp_path):
    for name in ("ghost", "kernels", "workflow", "scripts"):
        (tmp_path / "checkout" / name).mkdir(parents=True)
    script = shutil.copy(ROOT / "scripts/gpu.py", tmp_path / "checkout/scripts")
    done = python_without(IN_WHEELS, tmp_path, script, "seeds", "--device=cpu")
    assert done.returncode == 1
    assert "seeds: not run; `make gpu-data` makes data/wheels and data/fashion" in done.stdout
