import shutil
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from kernel_contract import BackendContract, sample
from torch.testing import assert_close

from ghost import GhostError
from ghost.kernels import ghost_loss, hom_distance, loss_and_gradient
from ghost.kernels.loss import cpu, cpu_portable, reference
from ghost.kernels.loss.compiled import compiled_kernel


class TestReference(BackendContract):
    backend = "eager"

    def test_against_a_loop_over_classes(self):
        z, labels = sample(20, 6, 8, torch.float64)
        expected = []
        for vectors, label in zip(z, labels.tolist(), strict=True):
            p = [float(((v.sigmoid() - 0.5) ** 2).sum() ** 0.5) for v in vectors]
            others = sorted(p[:label] + p[label + 1 :])[1:]
            own = p[label] * (p[label] - 0.1) if p[label] > 0.1 else 0
            expected.append(own + sum(0.5 * (0.9 - q) * (1 - q) for q in others if q < 0.9))
        assert self.run(z, labels)[0].tolist() == pytest.approx(expected)

    @pytest.mark.parametrize("ghost", [True, False, torch.arange(9) % 2 == 0])
    def test_written_out_gradient_is_autograds(self, ghost):
        z, labels = sample(9, 5, 8, torch.float64)
        z[0], labels[1] = 0, 5
        upstream = torch.linspace(-1, 2, 9).double()
        expected = self.run(z, labels, 0.3 * upstream, ghost=ghost, validate=False)
        actual = reference.loss_and_gradient(z, labels, ghost, 0.3, upstream)
        assert_close(actual[0], expected[0], equal_nan=True)
        assert actual[1][1].isnan().all()
        assert_close(actual[1][labels < 5], expected[1][labels < 5])

    def test_under_vmap(self):
        z, labels = sample(6, 4, 8)
        each = torch.vmap(lambda v, y: ghost_loss(v, y, backend="eager", validate=False))
        expected = ghost_loss(z, labels, reduction="none").view(2, 3).mean(1)
        assert_close(each(z.view(2, 3, 4, 8), labels.view(2, 3)), expected)


class FastPathContract(BackendContract):
    backend = "cpu"

    def test_any_shape(self):
        @given(st.integers(1, 40), st.integers(2, 40), st.sampled_from([5, 8, 16]), st.booleans())
        def agrees(batch, classes, n, ghost):
            self.check(*sample(batch, classes, n), ghost=ghost)

        agrees()

    def test_leaves_its_input_alone(self):
        z, labels = sample(9, 10, 16)
        self.run(z, labels)
        assert_close((z, labels), sample(9, 10, 16), rtol=0, atol=0)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs a C compiler")
class TestCompiledFastPath(FastPathContract):
    def test_kernel_builds(self):
        assert cpu.compiled_kernel(16, torch.float32) and cpu.compiled_kernel(16, torch.bfloat16)

    @pytest.mark.parametrize("n", [5, 16, 33])
    def test_equal_vectors_are_at_equal_distances_wherever_they_lie(self, n):
        for vector in sample(20, 2, n)[0][:, 0]:
            assert len(hom_distance(vector.expand(3, 23, n)).unique()) == 1

    def test_its_sigmoid_is_as_good_as_fp32_allows(self):
        z = torch.linspace(-40, 40, 200_001).view(1, -1, 1)
        assert_close(hom_distance(z).double(), hom_distance(z.double()), rtol=0, atol=1.5e-7)

    def test_bf16_gradient_is_the_fp32_one_rounded(self):
        z, labels = sample(50, 10, 16, torch.bfloat16)
        assert torch.equal(self.run(z, labels)[1], self.run(z.float(), labels)[1].bfloat16())

    def test_threads_do_not_change_the_result(self, monkeypatch):
        z, labels = sample(1001, 10, 16)
        results = []
        for threads in (1, 3):
            monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
            results.append(self.run(z, labels))
        assert_close(*results, rtol=0, atol=0)

    def test_a_gradient_in_recycled_memory_is_its_callers_alone(self):
        z, labels = sample(701, 100, 16)  # over 4 MB
        first = self.run(z, labels, reduction="sum")
        second = self.run(z.flip(0), labels.flip(0), reduction="sum")
        assert_close(first, self.run(z, labels, reduction="sum", backend="eager"))
        assert torch.equal(first[1], second[1].flip(0))

    def test_a_nan_or_a_bad_label_reaches_the_mean(self):
        z, labels = sample(30, 10, 16)
        assert self.run(z, labels + 1, reduction="mean", validate=False)[0].isnan()
        z[29, 3, 0] = -torch.nan
        assert self.run(z, labels, reduction="mean")[0].isnan()

    def test_labels_that_it_would_read_past_are_refused(self):
        z, labels = sample(4, 3, 8)
        for wrong in (labels[:2], labels.int()):
            with pytest.raises(GhostError, match=r"int64 CPU tensor of shape \[4\]"):
                loss_and_gradient(z, wrong)


class TestPortableFastPath(FastPathContract):
    @pytest.fixture(autouse=True, params=[2**19, 320], ids=["whole", "in chunks"])
    def _no_compiler(self, monkeypatch, request):
        monkeypatch.setattr(cpu, "compiled_kernel", lambda n, dtype: None)
        monkeypatch.setattr(
            cpu_portable, "CHUNK_ELEMENTS", request.param // torch.get_num_threads()
        )


@pytest.mark.parametrize("compiler", ["false", "/no/such/compiler"])
def test_a_missing_or_broken_compiler_gives_no_kernel(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    assert compiled_kernel.__wrapped__(16, torch.float32) is None
