"""The real Triton kernels on the CPU. test_kernel_triton.py runs this with TRITON_INTERPRET=1."""

import pytest
import torch
from kernel_contract import BackendContract

from ghost.kernels.loss import triton_launch
from ghost.kernels.loss.self_check import compare_with_reference

# The interpreter computes in NumPy, which remarks on the infinities that a GPU takes in silence.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class TestInterpretedKernel(BackendContract):
    backend = "triton"

    def test_passes_its_first_use_check(self):
        assert compare_with_reference(triton_launch, torch.device("cpu")) is None

    def test_backward_does_no_work_for_an_upstream_of_one(self):
        z, labels = self.sample(3, 4, 8)
        for upstream, untouched in ((1.0, True), (2.0, False)):
            gradient = torch.full_like(z, 7)
            triton_launch.apply_upstream(gradient, z, labels, True, 1.0, torch.tensor(upstream))
            assert bool((gradient == 7).all()) is untouched

    def test_writes_nothing_outside_its_buffers(self):
        z, _ = self.sample(3, 7, 5)
        padded = torch.full((9, 7, 5), 7.0)
        labels = torch.tensor([-1, 6, 7])
        triton_launch.apply_upstream(padded[3:6], z, labels, True, 1.0, torch.tensor(2.0))
        assert (padded == 7).flatten(1).all(1).tolist() == [True] * 3 + [False] * 3 + [True] * 3
