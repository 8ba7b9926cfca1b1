import ctypes
import shutil

import pytest
import torch
from audits import require
from torch.nn import functional

from ghost.kernels import build
from ghost.kernels.transformer import Affine, BlockWeights, Int8Block

EPSILON = 1e-6


@pytest.fixture(scope="module", params=["", "-mno-avx512bf16", "-mno-avx512vnni", "-mno-avx512f"])
def library(request):
    """For this processor, and for each older kind that it can stand in for."""
    require(shutil.which("cc"), "there is no C compiler")
    if not torch.cpu._is_avx2_supported():
        pytest.skip("needs AVX2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", f"cc {request.param}")
        built = build.compiled_transformer.__wrapped__("bfloat16")
    if request.param in ("-mno-avx512vnni", "-mno-avx512f"):
        assert ctypes.c_int.in_dll(built, "weight_levels").value == 63
    return built


def random_block(width, hidden):
    torch.manual_seed(0)

    def linear(rows, columns):
        return Affine(torch.randn(rows, columns) / columns**0.5, 0.3 * torch.randn(rows))

    def norm():
        return Affine(1 + 0.3 * torch.randn(width), 0.3 * torch.randn(width))

    attention = norm(), linear(3 * width, width), linear(width, width)
    return BlockWeights(*attention, norm(), linear(hidden, width), linear(width, hidden))


def plain_block(own, heads, tokens):
    def after_norm(norm, layer, x):
        return functional.linear(functional.layer_norm(x, x.shape[2:], *norm, EPSILON), *layer)

    triple = after_norm(own.first_norm, own.project, tokens).unflatten(2, (3, heads, -1))
    attended = functional.scaled_dot_product_attention(*triple.permute(2, 0, 3, 1, 4))
    tokens = tokens + functional.linear(attended.transpose(1, 2).flatten(2), *own.gather)
    wide = functional.gelu(after_norm(own.second_norm, own.widen, tokens))
    return tokens + functional.linear(wide, *own.narrow)


@pytest.mark.parametrize(
    ("count", "width", "hidden", "heads"),
    [(257, 384, 1536, 6), (2, 64, 64, 4), (32, 128, 192, 1), (50, 192, 1024, 8)],
)
def test_every_token_changes_as_in_pytorch(library, count, width, hidden, heads):
    own, tokens = random_block(width, hidden), torch.randn(2, count, width)
    tokens[0, 1, 5] = 300  # a real network has a few such tokens
    expected = plain_block(own, heads, tokens)
    ours = Int8Block(library, own, heads, EPSILON)(tokens.clone())
    assert ((ours - expected).norm(dim=2) / (expected - tokens).norm(dim=2)).max() < 0.07


def test_an_image_depends_on_no_other_and_a_nan_is_not_lost(library):
    block, tokens = Int8Block(library, random_block(64, 256), 2, EPSILON), torch.randn(3, 17, 64)
    tokens[0, 3, 9], tokens[2] = torch.nan, 0
    together = block(tokens.clone())
    assert together[1].equal(block(tokens[1:2].clone())[0])
    assert together[0].isnan().all()
    assert together[2].isfinite().all()
