"""How the proof of concept trains. The workflow reads it too, so nothing here needs torch."""

from dataclasses import replace

from ghost.training.recipe import QUICK_NETWORK, Recipe

# The proof needs a network that learns the wrong label by heart: long training, and weak decay.
PROOF_EPOCHS = 72


def proof_recipe(planned: Recipe) -> Recipe:
    """Lengthen an audit's recipe, unless `epochs` or the paper's preset has fixed its length."""
    if planned.cycles == 1:
        return planned
    epochs = max(planned.epochs, PROOF_EPOCHS)
    return replace(planned, epochs=epochs, weight_decay=QUICK_NETWORK.weight_decay, cycles=1)
