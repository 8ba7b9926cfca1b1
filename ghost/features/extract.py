"""Streaming a source's own files through a backbone."""

from collections.abc import Iterator

import numpy as np
import torch

from ghost.data.listing import Listing
from ghost.data.pixels import Block, own_limits, square_pictures
from ghost.features.backbone import Backbone
from ghost.parallel import threaded_map
from ghost.training.device import keep_freed_memory, threads_restored

# On a CPU, a batch whose activations stay in the core's own cache.
PIXELS_A_BATCH = {"cpu": 3 * 224**2, "cuda": 64 * 224**2}


def batch_size(backbone: Backbone) -> int:
    return max(1, PIXELS_A_BATCH[backbone.device.type] // backbone.side**2)


def extract(
    listing: Listing, rows: np.ndarray, backbone: Backbone, cores: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The digests and features of these rows of the listing, which must rise, batch by batch.

    Each thread decodes a batch and runs it alone. So one decodes while another computes, and
    none waits for the others at every layer.
    """

    def compute(batch: Block) -> tuple[np.ndarray, np.ndarray]:
        torch.set_num_threads(1)
        pictures, digests = square_pictures(batch, backbone.side)
        return digests, backbone.features(pictures)

    keep_freed_memory()
    with own_limits(), threads_restored():
        yield from threaded_map(compute, _batches(listing, rows, batch_size(backbone)), cores)


def _batches(listing: Listing, rows: np.ndarray, size: int) -> Iterator[Block]:
    start = 0
    for block in listing.read():
        first, last = np.searchsorted(rows, (start, start + len(block)))
        for at in range(first, last, size):
            wanted = rows[at : min(at + size, last)] - start
            yield block[wanted] if isinstance(block, np.ndarray) else [block[i] for i in wanted]
        if last == len(rows):
            return
        start += len(block)
