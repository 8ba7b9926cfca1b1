import numpy as np
import pytest
import torch

from ghost.training.data import Data, Member
from ghost.training.loop import Trainer
from ghost.training.recipe import Recipe
from ghost.training.scoring import score

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("name", "decoder"), [("head", False), ("small", False), ("paper", True), ("densenet", False)]
)
def test_a_stack_learns_in_a_cuda_graph_through_triton(name, decoder):
    labels, rows = np.arange(512) % 3, np.arange(512)
    values = np.random.default_rng(0).integers(0, 60, (512, 28, 28, 3), np.uint8)
    values[rows, :, :, labels] += 190
    if name == "head":
        values = (values[:, 0].reshape(512, -1) / 128 - 1).astype(np.float16)
    data = Data(values, labels, 3, torch.device("cuda"), ghost=False)
    recipe = Recipe(name, epochs=8, learning_rate=0.002, weight_decay=0.1, decoder=decoder)
    members = [Member(f"seed_{seed}", seed, rows, rows) for seed in range(2)]
    for trained in Trainer(data, recipe, 512).train(members):
        assert (trained.notes["step"], trained.notes["backend"]) == ("cuda graph", "triton")
        for scores in score(trained, data):
            assert (scores.nearest_classes[:, 0] == labels).all()
