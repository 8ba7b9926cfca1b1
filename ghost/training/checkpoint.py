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
        own = {
            str(i): (t.chunk(len(paths))[member] if t.dim() else t).cpu().contiguous()
            for i, t in enumerate(state)
        }
        with atomic(path) as scratch:
            scratch.write_bytes(save(own, {"epochs": str(epochs)}))


def load_checkpoints(paths: list[Path], state: list[Tensor]) -> None:
    saved = [load_file(path) for path in paths]
    for i, tensor in enumerate(state):
        parts = [own[str(i)] for own in saved]
        tensor.copy_(torch.cat(parts) if tensor.dim() else parts[0])
