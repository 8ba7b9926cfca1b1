"""Saying what an audit will cost before it starts."""

from dataclasses import replace

import torch
from torch.utils.flop_counter import FlopCounterMode

from ghost.data.store import Store
from ghost.models.network import Network
from ghost.models.pretrained import load_backbone
from ghost.stages.choose import open_features
from ghost.stages.inputs import scratch_side
from ghost.stages.plan import ROLES, Plan
from ghost.stages.progress import duration
from ghost.training.recipe import FOLDS, HEAD

# What one core of a recent processor sustains in these networks.
FLOPS_PER_CORE = 48e9
SECONDS_PER_STEP = 5e-4
OVERHEAD_SECONDS = 40


def with_sizes(store: Store, plan: Plan) -> Plan:
    """Loading a pretrained backbone here also downloads it, while a network is at hand."""
    side, channels = store.images.shape[-2:]
    sizes = {"feature_seconds": 0.0}
    if plan.recipe.network != HEAD:
        sizes["side"] = side = scratch_side(plan.recipe.network, side)
        shape: tuple[int, ...] = (channels, side, side)
    elif plan.features:
        shape = open_features(plan.features, store)[0].shape[1:]
    else:
        backbone = load_backbone(plan.backbone, side)
        with FlopCounterMode(display=False) as counter:
            shape = backbone.features(store.images[:1], torch.device("cpu")).shape[1:]
        sizes["side"] = backbone.side
        sizes["feature_seconds"] = counter.get_total_flops() * len(store) / FLOPS_PER_CORE
    rows = int(store.is_train.sum())
    sizes["run_seconds"] = _seconds_per_run(plan, shape, len(store.classes), rows)
    return replace(plan, sizes=sizes)


def announcement(plan: Plan, seeds: int, cores: int, self_check: bool) -> str:
    recipe, sizes = plan.recipe, plan.sizes
    if recipe.network != HEAD:
        choice = f"the {recipe.network} network, trained from scratch at {sizes['side']} px"
    elif plan.features:
        choice = "heads on your own features"
    else:
        choice = f"heads on frozen {plan.backbone} at {sizes['side']} px"
    judges = sum(role.held_out and (self_check or not role.planted) for role in ROLES.values())
    costs = {
        "the features": sizes["feature_seconds"],
        "the sanity matrix": seeds * sizes["run_seconds"],
        "the verdicts": judges * (FOLDS - 1) * sizes["run_seconds"],
    }
    parts = [f"{duration(cost, 'core-')} for {name}" for name, cost in costs.items() if cost]
    total = duration(sum(costs.values()) / cores + OVERHEAD_SECONDS)
    return (
        f"Backbone: {choice}; {seeds} seeds, {recipe.epochs} epochs each.\n"
        f"Estimate for a CPU: {', '.join(parts)}. "
        f"A whole audit takes about {total} on {cores} core{'s' * (cores > 1)}."
    )


def _seconds_per_run(plan: Plan, shape: tuple[int, ...], classes: int, rows: int) -> float:
    recipe = plan.recipe
    with torch.device("meta"):
        network = Network(recipe.network, shape, classes, recipe.decoder)
        inputs, labels = torch.zeros(2, *shape), torch.zeros(2, 1, dtype=torch.long)
    with FlopCounterMode(display=False) as counter:
        z = network(inputs)
        (network.reconstruct(z, labels) if recipe.decoder else z).sum().backward()
    flops = counter.get_total_flops() / 2 * min(rows, recipe.batch_size)
    return (
        recipe.epochs * recipe.steps_per_epoch(rows) * (flops / FLOPS_PER_CORE + SECONDS_PER_STEP)
    )
