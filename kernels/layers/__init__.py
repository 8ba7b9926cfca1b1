"""A small network's layers on one CPU core, through layers.c.

On so few values, PyTorch's own spend longer on moving them than on arithmetic.
"""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_BLOCK = 32
_POINTERS = "windows weight bias in out of_weight of_bias of_in of_out weights values upstream"
_SIZES = "inputs positions depth width batch"


class _Layer(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in _POINTERS.split()),
        *((name, ctypes.c_int64) for name in _SIZES.split()),
        ("floor", ctypes.c_float),
    )


def address(tensor: Tensor) -> int:
    """The kernel follows bare pointers, to values that lie channels last."""
    lying = tensor.movedim(1, -1) if tensor.dim() > 2 else tensor
    assert tensor.dtype == torch.float32 and tensor.is_cpu and lying.is_contiguous()
    return tensor.data_ptr()


def _filled(length: int) -> int:
    return length + -length % _BLOCK


def _windows(shape: Sequence[int], layer: Any) -> Tensor:
    """[positions..., depth]: the rows that a layer reads. `shape` has channels first."""
    rows = torch.arange(math.prod(shape), dtype=torch.int32).view(*shape[1:], -1).movedim(-1, 0)
    if not isinstance(layer, nn.Conv2d):
        return rows.flatten()
    size, stride = layer.kernel_size[0], layer.stride[0]
    return rows.unfold(1, size, stride).unfold(2, size, stride).permute(1, 2, 3, 4, 0).flatten(2)


class DirectLayers:
    """Computes `layers` on batches of one size, with a ReLU between each and the next.

    They are square, unpadded convolutions and then linear layers, whose parameters must stay
    where they are. Each call overwrites the last one's `maps`, which are [values, batch].
    """

    def __init__(
        self, library: ctypes.CDLL, shape: Sequence[int], layers: Sequence[Any], batch: int
    ) -> None:
        self.library, self.maps = library, [torch.empty(math.prod(shape), batch)]
        self.of_maps: list[Tensor] = []
        self.gradients = {
            p: torch.empty_like(p) for module in layers for p in (module.weight, module.bias)
        }
        self._windows: list[Tensor] = []
        self._layers: list[_Layer] = []
        room = 0
        for layer in layers:
            windows, width = _windows(shape, layer), len(layer.weight)
            shape, depth = (width, *windows.shape[:-1]), windows.shape[-1]
            assert layer.weight.numel() == width * depth
            self._windows.append(nn.functional.pad(windows, (0, -depth % _BLOCK)).contiguous())
            self.maps.append(torch.empty(math.prod(shape), batch))
            self.of_maps.append(torch.empty_like(self.maps[-1]))
            parameters = layer.weight, layer.bias
            tensors = *parameters, *self.maps[-2:], *(self.gradients[p] for p in parameters)
            self._layers.append(
                _Layer(
                    self._windows[-1].data_ptr(),
                    *map(address, tensors),
                    address(self.of_maps[-2]) if self._layers else None,
                    address(self.of_maps[-1]),
                    inputs=len(self.maps[-2]),
                    positions=math.prod(shape[1:]),
                    depth=depth,
                    width=width,
                    batch=batch,
                    floor=-math.inf if layer is layers[-1] else 0,
                )
            )
            room = max(room, math.prod(sorted(map(_filled, (width, depth, batch)))[1:]))
        self._room = torch.empty(3, room)
        for module in self._layers:
            module.weights, module.values, module.upstream = map(address, self._room)

    def take(self, inputs: Tensor) -> None:
        self.turn(inputs.movedim(1, -1).flatten(1).contiguous(), self.maps[0])

    def forward(self) -> None:
        for layer in self._layers:
            self.library.forward(ctypes.byref(layer))

    def backward(self) -> None:
        """From the last of `of_maps` to `gradients`."""
        for layer in reversed(self._layers):
            self.library.backward(ctypes.byref(layer))

    def turn(self, source: Tensor, target: Tensor, norm: nn.BatchNorm1d | None = None) -> Tensor:
        """Transpose, after the scale and shift of `norm`."""
        assert source.shape == target.shape[::-1]
        affine = (address(norm.weight), address(norm.bias)) if norm else (None, None)
        self.library.turn(address(source), address(target), *affine, *source.shape)
        return target

    def __call__(self, inputs: Tensor) -> Tensor:
        self.take(inputs)
        self.forward()
        return self.turn(self.maps[-1], torch.empty(self.maps[-1].shape[::-1]))
