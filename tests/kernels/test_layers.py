import copy
import os
import shutil

import numpy as np
import pytest
import torch
from audits import require

from ghost.kernels import build
from ghost.models.network import seeded_network
from ghost.training import loop
from ghost.training.data import Data
from ghost.training.direct import DirectStep
from ghost.training.recipe import QUICK_HEAD, Recipe
from ghost.training.step import Step

CPU = torch.device("cpu")
ARITHMETICS = ["float32", "bfloat16", "amx"]
CASES = [(128, (28, 28, 1), 10), (7, (30, 21, 3), 3), (50, (77,), 81), (17, (5,), 2)]


@pytest.fixture(scope="module", params=[*ARITHMETICS, "-mno-avx512f", "-mno-avx"])
def kernel(request, tmp_path_factory):
    """Each arithmetic and vector width that this processor has, and how closely it must agree."""
    require(shutil.which("cc"), "there is no C compiler")
    if request.param in ARITHMETICS:
        if ARITHMETICS.index(request.param) > ARITHMETICS.index(build.best_arithmetic()):
            pytest.skip(f"needs a CPU with {request.param}")
        return build.compiled_layers(request.param), 2e-3 if request.param == "float32" else 0.15
    if os.uname().machine != "x86_64":
        pytest.skip("needs x86")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", f"cc {request.param}")
        return build.compiled_layers.__wrapped__("float32"), 2e-3


def steps(library, size, shape, classes):
    rng, name = np.random.default_rng(0), "small" if len(shape) > 1 else "head"
    values = (
        rng.integers(0, 256, (size, *shape), np.uint8)
        if name == "small"
        else rng.normal(size=(size, *shape))
    )
    data = Data(values, np.arange(size) % classes, classes, CPU, ghost=rng.random(size) < 0.5)
    network = seeded_network(0, name, data.shape, classes, False).to(
        memory_format=torch.channels_last
    )
    for parameter in network.head[1].parameters():
        parameter.data += torch.linspace(-0.5, 0.5, len(parameter))
    network.head[0].bias.requires_grad_(False)  # BatchNorm leaves it a gradient of rounding errors
    recipe = Recipe(name, 1, 0.001, weight_decay=0.5)
    return DirectStep(library, copy.deepcopy(network), data, recipe), Step(network, data, recipe, 1)


def error(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


@pytest.mark.parametrize(("size", "shape", "classes"), CASES)
def test_values_and_gradients_are_pytorchs(kernel, size, shape, classes):
    (library, tolerance), rows = kernel, torch.arange(size)[:, None]
    ours, theirs = steps(library, size, shape, classes)
    with torch.no_grad():
        predicted = [step.predict(step.data.inputs(rows)) for step in (ours, theirs)]
    assert error(*predicted) < tolerance / 5
    for _ in range(2):  # nothing is left over from the step before
        ours(rows, 0.0)
        theirs(rows, 0.0, plain=True)
    assert error(ours.loss_sums, theirs.loss_sums) < tolerance / 5
    assert max(map(error, ours.first_moments, theirs.first_moments)) < tolerance


def test_updates_are_adamws():
    ours, theirs = steps(build.compiled_layers("float32"), *CASES[2])
    for rate in (0.001, 0.003, 0.002):
        ours(torch.arange(50)[:, None], rate)
        theirs(torch.arange(50)[:, None], rate, plain=True)
    for got, wanted in zip(ours.parameters, theirs.parameters, strict=True):
        assert (got - wanted).abs().mean() < 1e-6


def test_without_a_compiler_pytorch_trains(monkeypatch):
    trainer = loop.Trainer(Data(np.eye(4, dtype=np.float16), np.arange(4), 4, CPU), QUICK_HEAD, 4)
    assert type(trainer.step_for([0])) is DirectStep
    monkeypatch.setattr(loop, "compiled_layers", lambda _: None)
    assert type(trainer.step_for([0])) is Step
