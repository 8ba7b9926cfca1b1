"""What every backend must do. The test_kernel_* files inherit these tests, one backend each."""

import math

import pytest
import torch
from torch.testing import assert_close

from ghost.kernels import ghost_loss, hom_distance, loss_and_gradient
from ghost.kernels.loss import ops, reference

# Of a gradient. The interpreter truncates bf16 stores, so there it is a unit in the last place.
TOLERANCE = {torch.float64: 1e-10, torch.float32: 1e-4, torch.float16: 1e-3, torch.bfloat16: 8e-3}


def sample(batch, classes, n, dtype=torch.float32, device="cpu"):
    """Vectors at all distances, from inside the hit zone to past the miss zone, and labels."""
    generator = torch.Generator().manual_seed(batch + classes + n)
    spread = (0.1 + 10 * torch.rand(batch, classes, 1, generator=generator) ** 3) / math.sqrt(n)
    z = spread * torch.randn(batch, classes, n, generator=generator)
    labels = torch.randint(classes, (batch,), generator=generator)
    return z.to(device, dtype), labels.to(device)


def at_distances(rows, n=16):
    """float64 vectors whose distances to the centre are `rows`."""
    p = torch.tensor(rows, dtype=torch.float64)
    return torch.logit(0.5 + p / math.sqrt(n))[..., None].repeat(1, 1, n)


class BackendContract:
    backend: str
    device = "cpu"

    def sample(self, *shape, dtype=torch.float32):
        return sample(*shape, dtype, self.device)

    def run(self, z, labels, upstream=None, **options):
        z = z.detach().to(self.device).requires_grad_()
        labels = torch.as_tensor(labels, device=self.device)
        loss = ghost_loss(z, labels, **{"backend": self.backend, "reduction": "none"} | options)
        upstream = torch.ones_like(loss) if upstream is None else upstream.to(loss)
        return loss.detach(), torch.autograd.grad(loss, z, upstream)[0]

    def check(self, z, labels, upstream=None, **options):
        loss, gradient = self.run(z, labels, upstream, **options)
        exact = self.run(z.double(), labels, upstream, **options, backend="eager")
        assert (loss.dtype, gradient.dtype) == (reference.loss_dtype(z), z.dtype)
        tolerance = TOLERANCE[loss.dtype]
        assert_close(loss.double(), exact[0], rtol=tolerance, atol=tolerance / 100)
        floor = tolerance / 10 * float(exact[1].abs().max())
        assert_close(gradient.double(), exact[1], rtol=TOLERANCE[z.dtype], atol=floor)

    def test_worked_example(self):
        z = at_distances([[0.5, 0.3, 0.6, 1.5]])
        label, ghost, other = 0.5 * 0.4, 0.5 * 0.6 * 0.7, 0.5 * 0.3 * 0.4
        loss, gradient = self.run(z, [0])
        assert loss.item() == pytest.approx(label + other)
        assert gradient[0, :, 0].sign().tolist() == [1, 0, -1, 0]
        assert self.run(z, [0], ghost=False)[0].item() == pytest.approx(label + ghost + other)

    @pytest.mark.parametrize(
        "shape", [(1, 2, 1), (37, 10, 16), (5, 7, 5), (3, 301, 16), (2, 129, 33), (2, 3, 1100)]
    )
    def test_odd_shapes(self, shape):
        self.check(*self.sample(*shape))

    def test_twenty_thousand_classes(self):
        self.check(*self.sample(1, 20_000, 16))

    @pytest.mark.parametrize("dtype", TOLERANCE)
    @pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
    def test_dtypes_with_an_upstream_gradient(self, dtype, reduction):
        upstream = torch.linspace(-2, 3, 9) if reduction == "none" else torch.tensor(-2.5)
        self.check(*self.sample(9, 10, 16, dtype=dtype), upstream, reduction=reduction)

    @pytest.mark.parametrize("reduction", ["mean", "sum"])
    def test_upstream_of_one(self, reduction):
        self.check(*self.sample(9, 10, 16), reduction=reduction)

    def test_upstream_that_is_one_for_the_first_image_only(self):
        self.check(*self.sample(3, 4, 8), torch.tensor([1.0, 2.0, 3.0]))

    def test_loss_scaling_rescues_small_fp16_gradients(self):
        z, labels = at_distances([[0.5, 0.3, 0.6]]).half(), [0]
        z[0, 0, 0] = 12  # its gradient is under fp16's normal range until it is scaled
        upstream = torch.tensor(4096.0)
        gradient = self.run(z, labels, upstream, reduction="mean")[1]
        exact = self.run(z.double(), labels, upstream, reduction="mean", backend="eager")[1]
        assert_close(gradient[0, 0, 0].double(), exact[0, 0, 0], rtol=0.03, atol=0)

    def test_ghost_for_chosen_images(self):
        z, labels = self.sample(9, 5, 8)
        flags = torch.arange(9, device=self.device) % 3 == 0
        on, off = self.run(z, labels), self.run(z, labels, ghost=False)
        loss, gradient = self.run(z, labels, ghost=flags)
        assert (off[0] > on[0]).all()
        assert_close(loss, torch.where(flags, on[0], off[0]))
        assert_close(gradient, torch.where(flags[:, None, None], on[1], off[1]))

    def test_non_contiguous_input(self):
        z, labels = self.sample(12, 7, 10)
        flags = (torch.arange(12, device=self.device) % 3 == 0)[::2]
        self.check(z[::2, 1:, ::2], (labels % 6)[::2], ghost=flags)
        self.check(z.permute(2, 1, 0).contiguous().permute(2, 1, 0), labels.int())
        self.check(z[:1].expand(12, 7, 10), labels, torch.tensor(2.0).expand(12))

    @pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
    def test_empty_batch(self, reduction):
        z, labels = self.sample(0, 3, 4)
        loss, gradient = self.run(z, labels, reduction=reduction)
        assert loss.tolist() == ([] if reduction == "none" else 0)
        assert gradient.shape == z.shape
        assert hom_distance(z, backend=self.backend).shape == (0, 3)

    @pytest.mark.parametrize("tied", [(1, 2), (5, 133), (127, 128), (130, 257), (3, 298)])
    def test_a_tie_makes_the_lowest_index_the_ghost(self, tied):
        z = torch.ones(3, 301, 16)
        z[:, tied] = 0.3 * torch.randn(3, 1, 16, generator=torch.Generator().manual_seed(0))
        moved = self.run(z, [0, 0, 0])[1].abs().sum(2) > 0
        assert not moved[:, tied[0]].any()
        assert moved[:, tied[1]].all()

    def test_zero_distance_has_no_gradient(self):
        loss, gradient = self.run(torch.zeros(2, 4, 16), [0, 3], torch.full((2,), 65536.0))
        assert loss.tolist() == pytest.approx([2 * 0.45] * 2)
        assert not gradient.any()

    def test_saturated_input(self):
        z = torch.tensor([torch.inf, -torch.inf, 1e30, -200.0]).repeat(1, 3, 1)
        loss, gradient = self.run(z, [1])
        assert loss.item() == pytest.approx(0.9)
        assert not gradient.any()

    def test_either_side_of_the_hinges(self):
        z = at_distances([[0.1 + step, 0.05, 0.9 + step] for step in (-1e-4, 1e-4)]).float()
        moved = self.run(z, [0, 0])[1].abs().sum(2) > 0
        assert moved.tolist() == [[False, False, True], [True, False, False]]

    def test_exactly_on_the_hinges(self):
        directions = 1 + torch.rand(128, 2, 8, generator=torch.Generator().manual_seed(0)).double()
        edges = torch.tensor([reference.HIT, reference.MISS])
        d = directions / directions.norm(dim=2, keepdim=True) * edges[:, None]
        z = torch.logit(0.5 + d).float().to(self.device)
        on_edge = hom_distance(z, backend=self.backend).cpu() == edges
        assert on_edge.any(0).all()
        gradient = self.run(z, [0] * 128, ghost=False)[1].cpu()
        assert not gradient[on_edge].any()

    @pytest.mark.parametrize("ghost", [True, False])
    def test_nan_in_any_class_gives_nan_for_that_image_alone(self, ghost):
        z = at_distances([[0.5, 0.3, 0.6, 1.5]] * 5).float()  # label, ghost, other, past the hinge
        z[range(4), range(4), 7] = torch.nan
        loss, gradient = self.run(z, [0] * 5, ghost=ghost)
        assert loss.isnan().tolist() == [True] * 4 + [False]
        assert gradient.isnan().flatten(1).any(1).tolist() == [True] * 4 + [False]

    def test_unchecked_bad_label_gives_nan_for_that_image_alone(self):
        z, _ = self.sample(6, 3, 4)
        loss, gradient = self.run(z, [0, -1, 3, 2**32, -(2**63), 2], validate=False)
        assert loss[1:5].isnan().all() and gradient[1:5].isnan().all()
        assert_close((loss[::5], gradient[::5]), self.run(z[::5], [0, 2]))

    @pytest.mark.parametrize("reduction", ["mean", "none"])
    def test_backward_twice(self, reduction):
        z, labels = self.sample(5, 4, 8)
        z.requires_grad_()
        loss = ghost_loss(z, labels, backend=self.backend, reduction=reduction).sum()
        loss.backward(retain_graph=True)
        once = z.grad.clone()
        (3 * loss).backward(retain_graph=True)
        loss.backward()
        assert_close(z.grad, 5 * once)

    def test_second_derivative(self):
        z, labels = self.sample(1, 3, 2, dtype=torch.float64)
        assert torch.autograd.gradgradcheck(
            lambda v: ghost_loss(v, labels, backend=self.backend), z.requires_grad_()
        )

    @pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
    def test_paths_without_autograd(self, mode):
        z, labels = self.sample(9, 10, 16)
        loss, gradient = self.run(z, labels)
        with mode():
            z, labels = z.clone(), labels.clone()
            assert_close(ghost_loss(z, labels, backend=self.backend), loss.mean())
            direct = loss_and_gradient(z, labels, scale=0.25, backend=self.backend)
        assert_close(direct, (loss, 0.25 * gradient))

    @pytest.mark.parametrize("dtype", TOLERANCE)
    @pytest.mark.parametrize("shape", [(33, 10, 16), (2, 3, 1100)])
    def test_distance(self, shape, dtype):
        z = self.sample(*shape, dtype=dtype)[0].transpose(0, 1)
        exact = (z.double().sigmoid() - 0.5).square().sum(2).sqrt()
        assert_close(hom_distance(z, backend=self.backend), exact.to(reference.loss_dtype(z)))
        assert hom_distance(z.requires_grad_(), backend=self.backend).requires_grad

    def test_autocast(self):
        z, labels = self.sample(9, 10, 16)
        with torch.autocast(self.device, torch.bfloat16):
            self.check(z, labels, reduction="mean")
            self.check(z.bfloat16(), labels, reduction="mean")

    def test_custom_ops_are_well_formed(self):
        z, labels = self.sample(3, 4, 8)
        z = z.transpose(0, 1).contiguous().transpose(0, 1)
        flags = labels > 1
        checks = [
            (ops.distance, (z, self.backend)),
            (ops.loss_and_gradient, (z, labels, False, flags, 0.5, None, self.backend)),
            (ops.loss, (z.clone().requires_grad_(), labels, True, None, self.backend)),
        ]
        for op, arguments in checks:
            assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}

    def test_compiles_as_one_graph(self):
        def everything(z, labels):
            options = {"ghost": labels > 1, "backend": self.backend}
            return (
                3 * ghost_loss(2 * z, labels, **options),
                hom_distance(z.detach(), backend=self.backend),
                *loss_and_gradient(z, labels, scale=0.5, **options),
            )

        torch.compiler.reset()
        # Inductor needs a C++ compiler on the CPU, and adds nothing to an op that it cannot open.
        compiler = "inductor" if self.device == "cuda" else "aot_eager"
        compiled = torch.compile(everything, fullgraph=True, backend=compiler)
        for batch in (5, 9):  # the second makes the batch size symbolic
            z, labels = self.sample(batch, 4, 8)
            actual, expected = compiled(z.requires_grad_(), labels), everything(z, labels)
            assert_close(actual, expected)
            assert_close(torch.autograd.grad(actual[0], z), torch.autograd.grad(expected[0], z))
        labels[0] = 4
        assert compiled(z, labels)[0].isnan()
