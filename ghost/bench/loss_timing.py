"""Time and peak memory of several implementations at one size."""

import os
import random
import sys
import tracemalloc
from itertools import accumulate
from time import perf_counter, thread_time
from typing import NamedTuple

import torch
from torch import Tensor
from torch.profiler import ProfilerActivity, profile

from ghost.bench.loss_paths import Contender

DTYPES = {torch.float32: "fp32", torch.bfloat16: "bf16"}
BURST_SECONDS = 0.01  # a sample is the mean of the calls that fit in this
MIN_ROUNDS, MAX_ROUNDS = 5, 25
SLOW_SECONDS, SLOW_ROUNDS = 0.75, 2  # a path that takes this long for a call sits out later rounds


class Size(NamedTuple):
    batch: int
    classes: int
    dtype: torch.dtype
    n: int = 16

    @property
    def elements(self) -> int:
        return self.batch * self.classes * self.n


def fresh_input(size: Size, device: torch.device) -> tuple[Tensor, Tensor]:
    z = torch.randn(size.batch, size.classes, size.n, device=device).to(size.dtype)
    return z.requires_grad_(), torch.randint(size.classes, (size.batch,), device=device)


def _seconds_a_call(contender: Contender, inputs: tuple[Tensor, Tensor], calls: int) -> float:
    wait = torch.get_device_module(contender.device).synchronize
    # Where one thread does all the work, its own clock leaves out the turns of other programs.
    is_one_thread = contender.device.type == "cpu" and torch.get_num_threads() == 1
    clock = thread_time if is_one_thread and sys.platform == "linux" else perf_counter
    wait(contender.device)
    start = clock()
    for _ in range(calls):
        contender.step(*inputs)
    wait(contender.device)
    return (clock() - start) / calls


def time_interleaved(
    contenders: list[Contender], size: Size, seconds: float
) -> dict[str, list[float]]:
    """Seconds a call, one sample a round. A round has new input and takes all, in a new order."""
    devices = {contender.device for contender in contenders}
    samples: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    deadline = perf_counter() + seconds
    for finished in range(MAX_ROUNDS):
        if finished >= MIN_ROUNDS and perf_counter() > deadline:
            break
        inputs = {device: fresh_input(size, device) for device in devices}
        for contender in random.Random(finished).sample(contenders, len(contenders)):
            name, arguments = contender.name, inputs[contender.device]
            if finished >= SLOW_ROUNDS and min(samples[name]) > SLOW_SECONDS:
                continue
            taken = _seconds_a_call(contender, arguments, 1)
            if taken < 5 * BURST_SECONDS:
                # So short a call paid for the caches and the heap that another path left.
                taken = _seconds_a_call(contender, arguments, max(1, int(BURST_SECONDS / taken)))
            samples[name].append(taken)
    return samples


def peak_bytes(contender: Contender, inputs: tuple[Tensor, Tensor]) -> int:
    """The most memory that one call holds beyond its input, the gradient included."""
    if contender.device.type == "cuda":
        before = torch.cuda.memory_allocated(contender.device)
        torch.cuda.reset_peak_memory_stats(contender.device)
        contender.step(*inputs)
        return torch.cuda.max_memory_allocated(contender.device) - before
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler logs each start and stop
    # The profiler sees PyTorch's allocations and tracemalloc NumPy's. Their peaks are added.
    with profile(
        activities=[ProfilerActivity.CPU], profile_memory=True, acc_events=True
    ) as profiler:
        tracemalloc.start()
        gradient = contender.step(*inputs)
        outside = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    if isinstance(gradient, Tensor) and not gradient.untyped_storage().resizable():
        outside += gradient.nbytes  # it lies in recycled memory, which neither of them sees
    events = profiler.profiler.kineto_results.events()
    changes = sorted((e.start_ns(), e.nbytes()) for e in events if e.name() == "[memory]")
    return max(accumulate(change for _, change in changes), default=0) + outside
