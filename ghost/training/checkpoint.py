"""Each member's state after its last saved epoch, in a file of its own."""

from collections.abc import Container
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from ghost.files.atomic import atomic


def save_checkpoints(
    paths: list[Path], state: list[Tensor], epochs: int, members: Container[int]
) -> None:
    for member, path in enumerate(paths):
        if member not in members:
            continue
        tensors = {
            str(i): (t.chunk(len(paths))[member] if t.dim() else t).cpu().contiguous()
            for i, t in enumerate(state)
        }
        with atomic(path) as scratch:
            scratch.write_bytes(save(tensors, {"epochs": str(epochs)}))


def load_checkpoints(paths: list[Path], state: list[Tensor]) -> None:
    saved = [load_file(path) for path in paths]
    for i, tensor in enumerate(state):
        parts = [member[str(i)] for member in saved]
        tensor.copy_(torch.cat(parts) if tensor.dim() else parts[0])
