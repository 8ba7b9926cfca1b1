import csv
import shutil

import pytest
import torch
from PIL import Image
from torch.testing import assert_close
from typer.testing import CliRunner

from ghost import GhostError
from ghost.bench import loss as benchmark
from ghost.bench import loss_timing
from ghost.bench.loss_paths import COPY, Contender, contenders
from ghost.bench.loss_timing import MIN_ROUNDS, Size, fresh_input, peak_bytes, time_interleaved
from ghost.cli import app
from ghost.devices.hardware import describe_hardware
from ghost.files.arrow import read_arrow

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
SMALL = Size(64, 10, torch.float32)


def test_quick_run_writes_the_table_and_the_plot(tmp_path):
    arguments = ["bench", "loss", "--quick", "--device", "cpu", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    assert "Triton was not timed" in result.output

    table, notes = read_arrow(tmp_path / "loss.arrow")
    assert notes["hardware"] == describe_hardware("cpu")
    timed = [row for row in table.to_pylist() if not row["left_out"]]
    rows = {r["implementation"]: r for r in timed if (r["batch"], r["dtype"]) == (512, "fp32")}
    assert set(rows) == {"eager", "lean eager", "CPU fast path", "copy"}
    assert all(0 < row["q1_ms"] <= row["median_ms"] <= row["q3_ms"] for row in timed)
    fast = rows["CPU fast path"]
    baseline = min(rows["eager"]["median_ms"], rows["lean eager"]["median_ms"])
    assert fast["vs_eager"] == pytest.approx(baseline / fast["median_ms"])
    assert rows["copy"]["peak_mib"] < fast["peak_mib"] < rows["eager"]["peak_mib"] / 2
    with (tmp_path / "loss.csv").open() as file:
        assert len(list(csv.DictReader(file))) == len(table)
    with Image.open(tmp_path / "loss.png") as plot:
        assert plot.width > 1000


def test_bare_command_runs_it_and_names_what_is_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    monkeypatch.setitem(benchmark.SECONDS_A_SIZE, "cpu", 0)
    monkeypatch.setitem(benchmark.CPU_ELEMENTS, "cpu", SMALL.elements)
    sizes = [SMALL, SMALL._replace(batch=65), SMALL._replace(batch=10**12)]
    monkeypatch.setattr(benchmark, "SIZES", sizes)
    result = CliRunner().invoke(app, ["bench"])
    assert result.exit_code == 0, result.output
    assert read_arrow(tmp_path / "results/bench/loss.arrow")[1]["notes"][1:] == [
        "Left out, too slow on a CPU: 65 x 10.",
        "Left out, too large for the memory: 1,000,000,000,000 x 10.",
    ]


def test_sizes_after_the_time_limit_are_left_out(tmp_path):
    table = benchmark.run_loss_benchmark(tmp_path, device="cpu", quick=True, max_seconds=0)
    rows = [row for row in table.to_pylist() if row["implementation"] == COPY]
    assert [row["left_out"] for row in rows] == [None] + ["time ran out"] * 3


def test_unknown_device(tmp_path):
    with pytest.raises(GhostError, match="auto, cpu or cuda"):
        benchmark.run_loss_benchmark(tmp_path / "out", device="tpu")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_all_contenders_compute_the_same_gradient():
    torch.manual_seed(0)
    inputs = fresh_input(SMALL, CPU)
    first, *rest = (c.step(*inputs) for c in contenders(CPU) if c.name != COPY)
    assert len(rest) == 3
    for gradient in rest:
        assert_close(gradient, first, rtol=1e-4, atol=1e-8)


def test_each_round_gives_all_contenders_the_same_new_input():
    seen = {"a": [], "b": []}
    spies = [
        Contender(name, CPU, lambda z, _, log=log: log.append(z)) for name, log in seen.items()
    ]
    samples = time_interleaved(spies, SMALL, 0)
    assert [len(seconds) for seconds in samples.values()] == [MIN_ROUNDS] * 2
    inputs = [{id(z) for z in log} for log in seen.values()]
    assert inputs[0] == inputs[1] and len(inputs[0]) == MIN_ROUNDS


def test_a_slow_path_sits_out_later_rounds(monkeypatch):
    seconds = {"slow": 1.0, "quick": 0.1}
    monkeypatch.setattr(loss_timing, "_seconds_a_call", lambda c, *_: seconds[c.name])
    samples = time_interleaved([Contender(name, CPU, None) for name in seconds], SMALL, 0)
    assert samples == {"slow": [1.0] * 2, "quick": [0.1] * MIN_ROUNDS}


def test_peak_memory_counts_what_is_held_at_once_in_torch_and_numpy():
    def step(z, _):
        z.detach().clone()
        return z.detach().clone(), z.detach().clone(), z.detach().numpy().copy()

    size = SMALL._replace(batch=4096)
    peak = peak_bytes(Contender("three copies", CPU, step), fresh_input(size, CPU))
    assert peak == pytest.approx(3 * 4 * size.elements, rel=0.02)


def test_peak_memory_counts_a_recycled_gradient():
    size = SMALL._replace(batch=8192)
    [fast] = [entrant for entrant in contenders(CPU) if entrant.name == "CPU fast path"]
    assert peak_bytes(fast, fresh_input(size, CPU)) == pytest.approx(4 * size.elements, rel=0.02)


@pytest.mark.gpu
def test_triton_is_timed_on_a_gpu(tmp_path):
    rows = benchmark.run_loss_benchmark(tmp_path, quick=True).to_pylist()
    kernel = [row for row in rows if row["implementation"] == "Triton"]
    assert len(kernel) == 4 and all(row["median_ms"] > 0 for row in kernel)
    assert kernel[0]["hardware"] == torch.cuda.get_device_name()
