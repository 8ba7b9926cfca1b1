import copy
import shutil

import pytest
import torch
from audits import require

from ghost.kernels import convolution
from ghost.kernels.convolution import DirectConvReLU, use_direct_convolutions
from ghost.models.trunks import small


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("shape", [(128, 1, 28, 28), (2, 3, 28, 28), (7, 3, 30, 21)])
def test_the_trunk_keeps_its_values_and_gradients(shape, memory_format):
    require(shutil.which("cc"), "there is no C compiler")
    torch.manual_seed(0)
    trunk = small(shape[1])[1:]
    # Sums of these are exact, so that rounding moves no value across a ReLU's corner.
    for parameter in trunk.parameters():
        parameter.data = torch.randint(-4, 5, parameter.shape) / 8
    exact = copy.deepcopy(trunk).double()
    use_direct_convolutions(trunk.to(memory_format=memory_format))
    assert sum(isinstance(layer, DirectConvReLU) for layer in trunk) == 2
    assert list(trunk.state_dict()) == list(exact.state_dict())

    images = (torch.randint(-4, 5, shape) / 4).contiguous(memory_format=memory_format)
    ours, theirs = trunk(images), exact(images.double())
    upstream = torch.randn_like(ours)
    got = ours, *torch.autograd.grad(ours, [*trunk.parameters()], upstream)
    wanted = theirs, *torch.autograd.grad(theirs, [*exact.parameters()], upstream.double())
    for a, b in zip(got, wanted, strict=True):
        torch.testing.assert_close(a.double(), b, rtol=0, atol=1e-5 * b.abs().max().item())


def test_without_a_compiler_the_trunk_stays_as_it_is(monkeypatch):
    monkeypatch.setattr(convolution, "compiled_product", lambda: None)
    trunk = small(1)
    layers = list(trunk)
    use_direct_convolutions(trunk)
    assert list(trunk) == layers
