"""A transformer's block for inference on an x86 CPU, through transformer.c."""

import ctypes
import math
from typing import NamedTuple

import torch
from torch import Tensor

WIDTH_MULTIPLE = 64


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor


class BlockWeights(NamedTuple):
    first_norm: Affine
    project: Affine  # the queries, keys and values
    gather: Affine
    second_norm: Affine
    widen: Affine
    narrow: Affine


def with_scaled_queries(project: Affine, heads: int) -> Affine:
    """Return the layer whose results the kernel's attention takes. Its softmax is in base 2."""
    scales = torch.ones(len(project.bias))
    width = len(scales) // 3
    scales[:width] = math.log2(math.e) / math.sqrt(width // heads)
    return Affine(project.weight * scales[:, None], project.bias * scales)


def attention(library: ctypes.CDLL, heads: int, triples: Tensor) -> Tensor:
    """Return [B, tokens, width], from [B, tokens, 3 x width] with scaled queries."""
    count, width = triples.shape[1], triples.shape[2] // 3
    attended = torch.empty(len(triples), count, width)
    for triple, out in zip(triples, attended, strict=True):
        values = triple.float().contiguous()
        if not library.attend(values.data_ptr(), out.data_ptr(), count, heads, width // heads):
            raise MemoryError
    return attended.to(triples.dtype)


class _Linear(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("weights", "scales", "sums", "bias", "gains")),
        ("depth", ctypes.c_int64),
        ("width", ctypes.c_int64),
        ("epsilon", ctypes.c_float),
        ("gelu", ctypes.c_bool),
        ("adding", ctypes.c_bool),
    )


class Int8Block:
    """Gives float32 tokens [B, tokens, width], in place if it can, one image at a time."""

    def __init__(
        self, library: ctypes.CDLL, weights: BlockWeights, heads: int, epsilon: float
    ) -> None:
        self.library, self.heads, self.epsilon = library, heads, epsilon
        self._kept: list[Tensor] = []  # what the kernel's pointers lead to
        self.project = self._linear(with_scaled_queries(weights.project, heads), weights.first_norm)
        self.gather = self._linear(weights.gather, adding=True)
        self.widen = self._linear(weights.widen, weights.second_norm, gelu=True)
        self.narrow = self._linear(weights.narrow, adding=True)

    def __call__(self, tokens: Tensor) -> Tensor:
        tokens = tokens.float().contiguous()
        count, width = tokens.shape[1:]
        room = tokens.new_empty(count * max(4 * width, self.widen.width))
        wide, attended = room.data_ptr(), room[3 * width * count :].data_ptr()
        apply, attend = self.library.apply, self.library.attend
        for image_tokens in (image.data_ptr() for image in tokens):
            if not (
                apply(ctypes.byref(self.project), image_tokens, wide, count)
                and attend(wide, attended, count, self.heads, width // self.heads)
                and apply(ctypes.byref(self.gather), attended, image_tokens, count)
                and apply(ctypes.byref(self.widen), image_tokens, wide, count)
                and apply(ctypes.byref(self.narrow), wide, image_tokens, count)
            ):
                raise MemoryError
        return tokens

    def _linear(self, layer: Affine, norm: Affine | None = None, **after: bool) -> _Linear:
        most, panel = (
            ctypes.c_int.in_dll(self.library, name).value
            for name in ("weight_levels", "panel_width")
        )
        (weight, bias), gains = layer, []
        if norm:  # inputs and weights share the unevenness of the channels
            balance = weight.abs().amax(0).clamp(min=1e-12).sqrt()
            weight, bias, gains = (
                weight / balance,
                bias + weight @ norm.bias,
                [norm.weight * balance],
            )
        scales = weight.abs().amax(1).clamp(min=1e-12) / most
        levels = (weight / scales[:, None]).round()
        width, depth = levels.shape
        packed = levels.to(torch.int8).view(-1, panel, depth // 4, 4).transpose(1, 2).contiguous()
        parts = [packed, scales, levels.sum(1), bias.clone(), *gains]
        self._kept += parts
        pointers = (part.data_ptr() for part in parts)
        return _Linear(*pointers, depth=depth, width=width, epsilon=self.epsilon, **after)
