"""The Triton kernels. `z` is contiguous [B, K, N]; a program takes ROWS images, whole.

A program walks over the classes in tiles [ROWS, BLOCK_K, BLOCK_N], so its registers do not grow
with K or N. Only the ghost ties one class's gradient to the others, so every tile is written as if
there were no ghost, and the ghost's N values are cleared at the end: one read and one write of z.
"""

# Triton reads annotations as device types, so only some arguments can have one.
# mypy: allow-untyped-defs, allow-incomplete-defs

import triton
import triton.language as tl

from ghost.kernels.loss import reference

HIT = tl.constexpr(reference.HIT)
MISS = tl.constexpr(reference.MISS)
TINY = tl.constexpr(reference.TINY)
FAR = tl.constexpr(1e9)  # past any distance, but finite, so that FAR * 0 is 0


@triton.jit
def _tile(starts, live, first, N: tl.constexpr, BLOCK_N: tl.constexpr):
    """Offsets and mask of BLOCK_N values, from `first` on, of the vectors at `starts`."""
    j = first + tl.arange(0, BLOCK_N)[None, None, :]
    return starts[:, :, None] + j, live[:, :, None] & (j < N)


@triton.jit
def _centred(z_ptr, offsets, mask, FLOAT: tl.constexpr):
    # Padding loads as 0, which is the centre, so it adds nothing to a distance.
    return tl.sigmoid(tl.load(z_ptr + offsets, mask=mask, other=0.0).to(FLOAT)) - 0.5


@triton.jit
def _distance(z_ptr, starts, live, N: tl.constexpr, BLOCK_N: tl.constexpr, FLOAT: tl.constexpr):
    """p [ROWS, BLOCK_K], and the first tile of d = sigmoid(z) - 1/2: all of d, unless N is huge."""
    offsets, mask = _tile(starts, live, 0, N, BLOCK_N)
    d = _centred(z_ptr, offsets, mask, FLOAT)
    squares = d * d
    for first in range(BLOCK_N, N, BLOCK_N):
        more_offsets, more_mask = _tile(starts, live, first, N, BLOCK_N)
        more = _centred(z_ptr, more_offsets, more_mask, FLOAT)
        squares += more * more
    return tl.sqrt(tl.sum(squares, axis=2)), d


@triton.jit
def _store_gradient(
    gradient_ptr, z_ptr, starts, live, d, factor, N: tl.constexpr, BLOCK_N: tl.constexpr
):
    factor = factor[:, :, None]
    offsets, mask = _tile(starts, live, 0, N, BLOCK_N)
    tl.store(gradient_ptr + offsets, factor * d * (0.25 - d * d), mask=mask)
    for first in range(BLOCK_N, N, BLOCK_N):
        more_offsets, more_mask = _tile(starts, live, first, N, BLOCK_N)
        more = _centred(z_ptr, more_offsets, more_mask, d.dtype)
        tl.store(gradient_ptr + more_offsets, factor * more * (0.25 - more * more), mask=more_mask)


@triton.jit
def _other_loss(p):
    # The hinge is 0 at a NaN, but the last factor still carries the NaN into the loss.
    return 0.5 * tl.where(p < MISS, MISS - p, 0.0) * (1 - p)


@triton.jit(do_not_specialize=["batch"])
def loss_kernel(
    z_ptr,  # [B, K, N]
    labels_ptr,  # [B]; compared with class indices, never used as one
    flags_ptr,  # [B] or None: which images have a ghost
    upstream_ptr,  # [] or [B], or None
    losses_ptr,  # [B] or None
    gradient_ptr,  # [B, K, N] or None
    batch,
    scale: tl.float64,
    GHOST: tl.constexpr,
    UPSTREAM_STRIDE: tl.constexpr,
    K: tl.constexpr,
    N: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK_K: tl.constexpr,
    BLOCK_N: tl.constexpr,
    FLOAT: tl.constexpr,
):
    # With no losses to write this is a backward pass, and the gradient for an upstream of 1 is
    # there already. Deciding that here spares the host a synchronisation.
    if losses_ptr is None and UPSTREAM_STRIDE == 0:  # noqa: SIM102 (this test is at compile time)
        if tl.load(upstream_ptr) == 1:
            return

    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]  # [ROWS, 1]
    in_batch = rows < batch
    labels = tl.load(labels_ptr + rows, mask=in_batch, other=0)
    known = tl.where((labels >= 0) & (labels < K), 1.0, float("nan")).to(FLOAT)
    labels = labels.to(tl.int32)
    weight = known * tl.full((), scale, FLOAT)
    if upstream_ptr is not None:
        weight *= tl.load(upstream_ptr + rows * UPSTREAM_STRIDE, mask=in_batch, other=0.0)

    # Each lane holds back the nearest other class it has met, and charges for all the rest.
    held = tl.full((ROWS, BLOCK_K), FAR, FLOAT)
    held_class = tl.full((ROWS, BLOCK_K), K, tl.int32)
    total = tl.zeros((ROWS, BLOCK_K), FLOAT)
    for first in range(0, K, BLOCK_K):
        k = first + tl.arange(0, BLOCK_K)[None, :]
        starts, live = (rows * K + k) * N, in_batch & (k < K)
        p, d = _distance(z_ptr, starts, live, N, BLOCK_N, FLOAT)
        is_label = k == labels

        other = tl.where(is_label | (k >= K), FAR, p)
        nearer = other < held  # strictly, so a tie keeps the lower index
        label_loss = p * tl.where(p > HIT, p - HIT, 0.0)
        total += tl.where(is_label, label_loss, _other_loss(tl.where(nearer, held, other)))
        held, held_class = tl.where(nearer, other, held), tl.where(nearer, k, held_class)

        if gradient_ptr is not None:
            pull = tl.where(p > HIT, 2 * p - HIT, 0.0)
            push = tl.where(p < MISS, p - (MISS + 1) / 2, 0.0)
            factor = tl.where(is_label, pull, push) * weight / (p + TINY)
            _store_gradient(gradient_ptr, z_ptr, starts, live, d, factor, N, BLOCK_N)

    if GHOST:
        nearest = tl.min(held, axis=1, keep_dims=True)
        ghost = tl.min(tl.where(held == nearest, held_class, K), axis=1, keep_dims=True)
        if flags_ptr is not None:
            ghost = tl.where(tl.load(flags_ptr + rows, mask=in_batch, other=0) != 0, ghost, K)
        held = tl.where(held_class == ghost, FAR, held)
        if gradient_ptr is not None:
            tl.debug_barrier()  # other threads wrote these addresses above
            for first in range(0, N, BLOCK_N):
                j = first + tl.arange(0, BLOCK_N)[None, :]
                mask = in_batch & (ghost < K) & (j < N)
                tl.store(gradient_ptr + ((rows * K + ghost) * N + j), 0 * known, mask=mask)
    if losses_ptr is not None:
        losses = tl.sum(total + _other_loss(held), axis=1, keep_dims=True)
        tl.store(losses_ptr + rows, losses * known, mask=in_batch)


@triton.jit(do_not_specialize=["vectors"])
def distance_kernel(
    z_ptr,  # [vectors, N]: images and classes need not be told apart here
    distances_ptr,  # [vectors]
    vectors,
    N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    BLOCK_N: tl.constexpr,
    FLOAT: tl.constexpr,
):
    index = tl.program_id(0).to(tl.int64) * BLOCK_K + tl.arange(0, BLOCK_K)[None, :]
    live = index < vectors
    p, _ = _distance(z_ptr, index * N, live, N, BLOCK_N, FLOAT)
    tl.store(distances_ptr + index, p, mask=live)
