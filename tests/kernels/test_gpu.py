import pytest
import torch
from kernel_contract import BackendContract
from torch.testing import assert_close

from ghost.kernels import ghost_loss, hom_distance, loss_and_gradient, resolve_backend
from ghost.kernels.loss import backends

pytestmark = pytest.mark.gpu


class TestKernelOnGpu(BackendContract):
    backend = "triton"
    device = "cuda"

    def step(self, z, labels):
        loss = ghost_loss(z, labels)
        return loss.detach(), torch.autograd.grad(2 * loss, z)[0]

    def test_auto_takes_the_kernel(self, monkeypatch):
        monkeypatch.setattr(backends, "_checked", {})
        assert resolve_backend("auto", "cuda") == "triton"

    def test_no_host_synchronisation(self):
        z, labels = self.sample(128, 10, 16)
        expected = self.step(z.requires_grad_(), labels)
        torch.cuda.set_sync_debug_mode("error")
        try:
            actual = self.step(z, labels)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert_close(actual, expected, rtol=0, atol=0)

    def test_bad_label_gives_nan(self):
        z, labels = self.sample(4, 10, 16)
        labels[2] = 10
        assert ghost_loss(z, labels, reduction="none").isnan().tolist() == [0, 0, 1, 0]

    def test_cuda_graph_replays_on_new_input(self):
        z, labels = self.sample(128, 10, 16)
        z.requires_grad_()
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.step(z, labels)
        with torch.cuda.graph(graph, stream=stream):
            captured = self.step(z, labels)
        z.detach().mul_(0.7)
        labels.copy_(labels.flip(0))
        graph.replay()
        assert_close(captured, self.step(z, labels))

    def test_offsets_past_32_bits(self):
        if torch.cuda.mem_get_info()[0] < 12 * 2**30:
            pytest.skip("needs 12 GiB of free GPU memory")
        tail, tail_labels = self.sample(4, 1024, 16, dtype=torch.float16)
        z = tail.new_zeros(2**17 + 4, 1024, 16)
        labels = tail_labels.new_zeros(len(z))
        z[-4:], labels[-4:] = tail, tail_labels
        losses, gradient = loss_and_gradient(z, labels, backend="triton")
        expected = loss_and_gradient(tail, tail_labels, backend="triton")
        assert_close((losses[-4:], gradient[-4:]), expected)
        assert_close(hom_distance(z, backend="triton")[-4:], hom_distance(tail, backend="eager"))

    def test_a_third_of_eagers_memory(self):
        z, labels = self.sample(4096, 100, 16)
        peaks = {}
        for backend in ("eager", "triton"):
            before = torch.cuda.memory_allocated()
            torch.cuda.reset_peak_memory_stats()
            self.run(z, labels, backend=backend, reduction="mean")
            peaks[backend] = torch.cuda.max_memory_allocated() - before
        assert peaks["triton"] <= peaks["eager"] / 3
