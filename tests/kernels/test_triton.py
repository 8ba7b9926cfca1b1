"""The Triton kernels without a GPU.

Triton reads TRITON_INTERPRET once, on import, so each of these needs a process of its own.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("triton"), reason="triton is not installed"),
]
TESTS = Path(__file__).parents[1] / "support"


def python(*arguments, interpret):
    environment = os.environ | {"TRITON_INTERPRET": str(int(interpret))}
    command = [sys.executable, "-P", *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_kernels_match_float64_under_the_interpreter():
    script = TESTS / "kernel_interpreted.py"
    output = python("-m", "pytest", "-q", "-p", "no:cacheprovider", script, interpret=True)
    assert "passed" in output and "skipped" not in output


def test_kernels_compile_for_a100_and_h100_with_no_spills():
    output = python(TESTS / "kernel_compiler.py", interpret=False)
    reports = [json.loads(line) for line in output.splitlines()]
    assert {(r["architecture"], r["K"]) for r in reports} >= {(80, 20_000), (90, 20_000)}
    for report in reports:
        assert report["spilled_bytes"] == 0, report
        assert report["registers"] <= 128, report
        assert report["narrow_offsets"] == 0, report
        if report["n"] == 16:
            assert report["load_bits"] == 128, report
            assert report["store_bits"] == 128 or report["pass"] in ("loss only", "distance")
