"""Memory for large gradients, which is used again once nothing refers to it.

The C library takes large blocks anew from the system each time, and faulting their pages in
takes several times as long as the loss.
"""

import mmap
import sys
import weakref
from collections import deque
from contextlib import suppress

import torch
from torch import Tensor

HUGE_PAGE = 2**21
LEAST_BYTES = 2 * HUGE_PAGE

_spare: deque[mmap.mmap] = deque(maxlen=1)  # a deque, since any thread may free a tensor


def empty_like(z: Tensor) -> Tensor:
    """Return a contiguous CPU tensor like `z`, whose memory no other tensor has."""
    if z.nbytes < LEAST_BYTES or sys.platform != "linux":
        return torch.empty_like(z, memory_format=torch.contiguous_format)
    memory = _take(z.nbytes)
    # The storage keeps `lease` alive, and every view, array or export keeps the storage alive.
    lease = memoryview(memory)[: z.nbytes]
    weakref.finalize(lease, _give_back, memory).atexit = False
    storage = torch.frombuffer(lease, dtype=torch.uint8).untyped_storage()
    return z.new_empty(0).set_(storage, 0, z.shape)  # type: ignore[call-overload]


def _take(size: int) -> mmap.mmap:
    with suppress(IndexError):
        if size <= len(memory := _spare.pop()) <= 2 * size:
            return memory
    memory = mmap.mmap(-1, size + -size % HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):  # a kernel may be built without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def _give_back(memory: mmap.mmap) -> None:
    # The system may take these pages if it runs short. Where it cannot, they are not kept.
    with suppress(OSError, AttributeError):
        memory.madvise(mmap.MADV_FREE)
        _spare.append(memory)
