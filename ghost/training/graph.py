"""The step as a CUDA graph, trusted only after it has matched the plain step."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ghost.log import log
from ghost.training.step import Step

StepFunction = Callable[[Tensor, float], None]

# bfloat16 keeps under three digits, and may tip a near tie between two ghosts.
TOLERANCE = 0.25


def capture(step: Step, rows: Tensor) -> StepFunction:
    if not step.data.values.is_cuda:
        return step  # a graph cannot fetch batches from the host
    fixed_rows, fixed_rate = rows.clone(), torch.zeros((), device=rows.device)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step(fixed_rows, fixed_rate)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(fixed_rows, fixed_rate)

    def replay(rows: Tensor, rate: float) -> None:
        fixed_rows.copy_(rows)
        fixed_rate.fill_(rate)
        graph.replay()

    return replay


def checked(
    step: Step, rows: Tensor, build: Callable[[Step, Tensor], StepFunction] = capture
) -> tuple[StepFunction, str]:
    """The built step if it does what the plain one does, else the plain one; and its name."""
    plain = partial(step, plain=True)
    start = [tensor.clone() for tensor in step.state()]

    def rewind() -> None:
        for tensor, saved in zip(step.state(), start, strict=True):
            tensor.copy_(saved)

    def effects(function: StepFunction) -> list[Tensor]:
        """The loss, the gradient, and how far the weights moved."""
        rewind()
        weights, moments = _joined(step.parameters), _joined(step.first_moments)
        function(rows, step.recipe.learning_rate)
        gradient = _joined(step.first_moments) - 0.9 * moments
        return [step.loss_sums.clone(), gradient, (_joined(step.parameters) - weights).norm()]

    expected = effects(plain)
    try:
        # Built on other rows than it is tried on, to catch a batch frozen into the graph.
        fast = build(step, rows[:1].expand_as(rows).contiguous())
        for got, wanted in zip(effects(fast), expected, strict=True):
            if not (got - wanted).norm() <= TOLERANCE * wanted.norm():
                raise RuntimeError("it disagrees with the plain step")
    except Exception as error:  # Triton's compiler raises kinds of its own
        log.warning(f"the fast GPU step is off ({error}); training in plain float32")
        return plain, "plain"
    finally:
        rewind()
    return fast, "eager" if fast is step else "cuda graph"


def _joined(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])
