"""Saying what an audit will cost before it starts, from timing its first batches here."""

from dataclasses import replace

from ghost.features.embedder import distinct_rows
from ghost.progress import counted, duration
from ghost.results.plan import Plan
from ghost.results.store import Store
from ghost.steps.features import cache_of, embedder_of
from ghost.training.recipe import FOLDS

# Below these, the work is over before an estimate is of use, and timing it would load torch.
SHORT_RUN_IMAGES = 500_000
FEW_IMAGES = 500
USUAL_WIDTH = 1536


def with_costs(store: Store, plan: Plan, cache: str | None) -> Plan:
    """With the seconds that one core needs for the features, and for one run."""
    sizes, recipe, rows = dict(plan.sizes), plan.recipe, int(store.is_train.sum())
    missing = 0
    if plan.weights:
        embedder, digests = embedder_of(plan), store.full_digests[distinct_rows(store.full_digests)]
        missing = int((~cache_of(store, embedder, cache).has(digests)).sum())
    is_light = recipe.network in ("small", "head") and not recipe.decoder
    work = recipe.epochs * rows * max(1, len(store.classes) / 100)
    if is_light and work <= SHORT_RUN_IMAGES and missing <= FEW_IMAGES:
        return plan

    from ghost.steps.timing import seconds_per_picture, seconds_per_step

    if missing:
        seconds, sizes["width"] = seconds_per_picture(embedder)
        sizes["feature_seconds"] = seconds * missing
    if plan.from_scratch:
        shape: tuple[int, ...] = (int(sizes["side"]), int(sizes["side"]), store.images.shape[3])
    else:
        shape = (int(sizes.get("width", USUAL_WIDTH)),)
    steps = recipe.epochs * recipe.steps_per_epoch(rows)
    sizes["run_seconds"] = steps * seconds_per_step(recipe, shape, len(store.classes), rows)
    return replace(plan, sizes=sizes)


def announcement(plan: Plan, seeds: int, cores: int) -> str:
    """What the audit is about to do, and how long that will take."""
    recipe, sizes = plan.recipe, plan.sizes
    if plan.from_scratch:
        choice = (
            f"at {sizes['side']} px by a network that learns from them alone ({recipe.network})"
        )
    elif plan.features:
        choice = "by your own features"
    else:
        choice = f"at {sizes['side']} px by the pretrained model {plan.backbone}"
    epochs = "at least " * (recipe.cycles > 1) + counted(recipe.epochs, "epoch")
    said = (
        f"The images are judged {choice}. For the sanity matrix, which shows classes that overlap, "
        f"{counted(seeds, 'classifier')} will be trained for {epochs}."
    )
    if "run_seconds" not in sizes:
        return said
    costs = {
        "the features": sizes.get("feature_seconds", 0),
        "the held-out networks": plan.from_scratch * (FOLDS - 1) * sizes["run_seconds"],
        "the sanity matrix": seeds * sizes["run_seconds"],
    }
    parts = [f"{duration(cost, 'core-')} for {name}" for name, cost in costs.items() if cost]
    dense = " Examining the boxes or masks in their whole images takes some minutes more."
    return (
        f"{said}\nEstimate for this CPU: {', '.join(parts)}. That is about "
        f"{duration(sum(costs.values()) / cores)} on {counted(cores, 'core')}, "
        "not counting the search for neighbours and the judging."
    ) + dense * (plan.token_weights is not None)
