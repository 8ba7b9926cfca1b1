"""The choice of backend, and what `auto` does on a GPU, with the GPU's part played by the CPU."""

import sys
from types import SimpleNamespace

import pytest
import torch
from kernel_contract import sample

from ghost import GhostError
from ghost.kernels import ghost_loss, resolve_backend
from ghost.kernels.loss import backends, cpu
from ghost.kernels.loss.self_check import compare_with_reference

CPU = torch.device("cpu")


def faulty(name, fault):
    right = getattr(cpu, name)
    return SimpleNamespace(**vars(cpu) | {name: lambda *arguments: fault(right, *arguments)})


FAULTS = {
    "distance": faulty("distance", lambda right, z: right(z) * 1.01),
    "loss": faulty("loss_and_gradient", lambda right, z, y, _, scale: right(z, y, False, scale)),
    "gradient": faulty("loss_and_gradient", lambda right, z, y, ghost, _: right(z, y, ghost, 1.0)),
    "backward pass": faulty("apply_upstream", lambda _, gradient, *rest: gradient),
}


@pytest.fixture
def gpu(monkeypatch):
    state = SimpleNamespace(code=cpu, capturing=False, checks=0)

    def compare(code, _device):
        state.checks += 1
        compare_with_reference(code, CPU)

    monkeypatch.setattr(backends, "_checked", {})
    monkeypatch.setattr(backends, "_triton", lambda: state.code)
    monkeypatch.setattr(backends, "compare_with_reference", compare)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: state.capturing)
    return state


def test_auto_off_a_gpu():
    assert resolve_backend("auto", "cpu") == "cpu"
    assert resolve_backend("auto", "mps") == "eager"
    assert resolve_backend("eager", CPU) == "eager"


@pytest.mark.parametrize(
    ("backend", "device", "message"),
    [("fast", "cpu", "one of auto, eager"), ("cpu", "cuda:0", "cannot run on cuda:0")],
)
def test_impossible_requests(backend, device, message):
    with pytest.raises(GhostError, match=message):
        resolve_backend(backend, device)


def test_triton_needs_a_gpu(gpu):
    gpu.code = SimpleNamespace(INTERPRETED=False)
    with pytest.raises(GhostError, match="needs a CUDA device"):
        resolve_backend("triton", "cpu")


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_sound_kernel_is_checked_once_for_each_gpu(gpu, capsys, mode):
    random_state = torch.get_rng_state()
    with mode():
        names = [resolve_backend("auto", device) for device in ("cuda:0", "cuda:0", "cuda:1")]
    assert (names, gpu.checks) == (["triton"] * 3, 2)
    assert not capsys.readouterr().err
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_kernel_falls_back_with_one_warning(gpu, capsys, fault):
    gpu.code = FAULTS[fault]
    assert [resolve_backend("auto", "cuda:0") for _ in range(2)] == ["eager", "eager"]
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("Warning: ") and f"its {fault} differs" in warning


def test_check_passes_when_a_compiled_graph_first_runs_it(gpu, monkeypatch):
    resolve = backends.resolve_backend
    monkeypatch.setattr(backends, "resolve_backend", lambda name, _: resolve(name, "cuda:0"))
    z, labels = sample(3, 4, 8)
    torch.compiler.reset()
    torch.compile(ghost_loss, fullgraph=True, backend="aot_eager")(z.requires_grad_(), labels)
    assert (list(backends._checked.values()), gpu.checks) == (["triton"], 1)


def test_no_check_during_capture(gpu, capsys):
    gpu.capturing = True
    assert (resolve_backend("auto", "cuda:0"), gpu.checks) == ("eager", 0)
    assert "before capturing" in capsys.readouterr().err
    gpu.capturing = False
    assert resolve_backend("auto", "cuda:0") == "triton"
    gpu.capturing = True
    assert resolve_backend("auto", "cuda:0") == "triton"


def test_a_machine_without_triton(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.delitem(sys.modules, "ghost.kernels.loss.triton_launch", raising=False)
    monkeypatch.setattr(backends, "_triton", backends._triton.__wrapped__)
    monkeypatch.setattr(backends, "_checked", {})
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    assert ghost_loss(*sample(3, 4, 8)) > 0
    assert resolve_backend("auto", "cuda:0") == "eager"
    assert "needs the triton package" in capsys.readouterr().err
    with pytest.raises(GhostError, match="needs the triton package"):
        resolve_backend("triton", "cuda:0")
