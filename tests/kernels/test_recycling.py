import copy
import sys

import pytest
import torch

from ghost.kernels import ghost_loss
from ghost.kernels.loss import recycling

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux recycles")

LARGE = torch.empty(700, 100, 16)
HOLDERS = {
    "tensor": lambda tensor: tensor,
    "view": lambda tensor: tensor.view(-1)[5:9],
    "array": lambda tensor: tensor.numpy(),
    "storage": lambda tensor: tensor.untyped_storage(),
    "capsule": torch.utils.dlpack.to_dlpack,
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_memory_is_used_again_only_after_its_last_holder(hold):
    first = recycling.empty_like(LARGE)
    address, holder = first.data_ptr(), hold(first)
    del first
    second = recycling.empty_like(LARGE)
    assert second.data_ptr() != address
    del holder
    assert len(recycling._spare) == 1
    assert recycling.empty_like(LARGE[:-1]).data_ptr() == address


def test_a_larger_gradient_gets_memory_of_its_own_size():
    recycling.empty_like(LARGE)
    larger = recycling.empty_like(torch.empty(3000, 16, 100, dtype=torch.bfloat16).mT)
    assert (larger.shape, larger.dtype) == ((3000, 100, 16), torch.bfloat16)
    assert larger.is_contiguous() and larger.fill_(1).all()


def test_a_recycled_gradient_accumulates_and_is_copied_like_any_other():
    z, labels = torch.ones_like(LARGE).mul(0.3).requires_grad_(), torch.arange(700) % 100
    ghost_loss(z, labels).backward()
    once = copy.deepcopy(z.grad)
    for _ in range(2):
        ghost_loss(z, labels).backward()
    assert once.any() and torch.allclose(z.grad, 3 * once)
