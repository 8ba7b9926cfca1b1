"""Streaming a source's own files through a backbone."""

from collections.abc import Iterator
from contextlib import nullcontext
from threading import Lock

import numpy as np
import torch
from torch.nn import functional

from ghost.dataset.listing import Listing
from ghost.devices.cpu import keep_freed_memory, threads_restored
from ghost.features.backbone import Backbone
from ghost.images.codecs import own_limits
from ghost.images.intensity import IntensityRanges
from ghost.images.items import Block
from ghost.images.pixels import cut_out, sized_picture
from ghost.parallel import threaded_map

# On a CPU, a batch whose activations stay in the core's own cache. AMX wants more.
PIXELS_A_BATCH = {"cpu": 3 * 224**2, "amx": 6 * 224**2, "mps": 16 * 224**2, "cuda": 64 * 224**2}


def batch_size(backbone: Backbone) -> int:
    kind = backbone.device.type
    kind = "amx" if kind == "cpu" and torch.cpu._is_amx_tile_supported() else kind
    return max(1, PIXELS_A_BATCH[kind] // backbone.side**2)


def extract(
    listing: Listing, rows: np.ndarray, backbone: Backbone, cores: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The digests and features of these rows of the listing, which must rise, batch by batch.

    Each thread decodes a batch and runs it alone. So one decodes while another computes, and
    none waits for the others at every layer.
    """

    turn = Lock() if backbone.device.type == "mps" else nullcontext()  # MPS is not thread-safe

    def compute(batch: Block) -> tuple[np.ndarray, np.ndarray]:
        torch.set_num_threads(1)
        pictures, digests = square_pictures(batch, backbone.side, listing.intensity_ranges)
        with turn:
            return digests, backbone.features(pictures)

    keep_freed_memory()
    with own_limits(), threads_restored():
        yield from threaded_map(compute, _batches(listing, rows, batch_size(backbone)), cores)


def square_pictures(
    block: Block, side: int, intensity_ranges: IntensityRanges
) -> tuple[np.ndarray, np.ndarray]:
    """Return uint8 [rows, side, side, 3] of each whole picture, squashed, and its `full_digest`."""
    pictures = np.empty((len(block), side, side, 3), np.uint8)
    digests = np.zeros(len(block), np.uint64)
    for row, item in enumerate(block):
        pixels, digests[row] = sized_picture(item, side, intensity_ranges)
        # Pillow's filter to within rounding, in a fraction of Pillow's time.
        planes = torch.from_numpy(pixels.copy())[None].permute(0, 3, 1, 2)
        square = functional.interpolate(planes, (side, side), mode="bicubic", antialias=True)
        pictures[row] = square[0].permute(1, 2, 0).numpy()
    return pictures, digests


def _batches(listing: Listing, rows: np.ndarray, size: int) -> Iterator[Block]:
    start = 0
    for block in listing.read():
        first, last = np.searchsorted(rows, (start, start + len(block)))
        wanted = rows[first:last] - start
        taken: Block = (
            block[wanted]
            if isinstance(block, np.ndarray)
            else list(cut_out((block[i] for i in wanted), listing.intensity_ranges))
        )
        yield from (taken[at : at + size] for at in range(0, len(taken), size))
        if last == len(rows):
            return
        start += len(block)
