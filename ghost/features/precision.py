"""The cheapest arithmetic in which a device still gives the same features."""

import torch
from torch import Tensor, nn

WEIGHT_LEVELS = 63  # without VNNI, sums of two full 8-bit products overflow


def best_dtype(device: torch.device) -> torch.dtype:
    """Only what the hardware has: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        major = torch.cuda.get_device_capability(device)[0]
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def has_int8(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """A linear layer for inputs fresh from a LayerNorm.

    Each token has its own scale, so a few huge ones do not flatten the rest, and an image's
    features depend on no other image.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        # Inputs and weights share the unevenness of the channels.
        self.balance = weight.abs().amax(0).clamp(min=1e-12).sqrt()
        weight = weight / self.balance
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_LEVELS
        levels = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zeros, self.bias = torch.zeros(len(weight), dtype=torch.long), bias

    def forward(self, inputs: Tensor) -> Tensor:
        dtype, inputs = inputs.dtype, inputs * self.balance  # in float32 from here
        steps = inputs.abs().amax(-1, keepdim=True).clamp_(min=1e-12) / 127
        levels = inputs.div_(steps).add_(128.5).to(torch.uint8)
        weights = self.packed, self.scales, self.zeros
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weights, None, 1.0, 0, dtype, "none", [], ""
        )
        return torch.addcmul(self.bias.to(dtype), products, steps.to(dtype), out=products)
