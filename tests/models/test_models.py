import numpy as np
import pytest
import torch
from torch import nn

from ghost.models.network import seeded_network
from ghost.models.stack import stack
from ghost.training.data import Data, Member
from ghost.training.loop import Trainer
from ghost.training.recipe import PAPER, Recipe, choose_recipe
from ghost.training.scoring import score


def size(module):
    return sum(p.numel() for p in module.parameters())


def test_the_papers_network_has_its_layers():
    network = seeded_network(0, "paper", (1, 28, 28), 10, decoder=True)
    images = torch.rand(2, 1, 28, 28)
    assert network.trunk[:2](images).shape == (2, 256, 20, 20)
    assert network.trunk[:4](images).shape == (2, 256, 6, 6)
    assert network(images).shape == (2, 10, 16)
    assert size(network.trunk) == (81 * 256 + 256) + (81 * 256 * 256 + 256)
    assert size(network.head) == 9216 * 160 + 160 + 2 * 160
    assert size(network.decoder) == 161 * 512 + 513 * 1024 + 1025 * 784


def test_the_papers_protocol():
    recipe = choose_recipe("paper", "paper", 60_000)
    assert (recipe.epochs, recipe.batch_size, recipe.weight_decay) == (250, 128, 0)
    assert (recipe.decoder, recipe.second_moment_decay) == (True, 0.999)
    assert {PAPER.rate_at(progress) for progress in (0, 0.3, 0.99)} == {0.001}


def test_densenet_is_40_deep_and_grows_by_12():
    trunk = seeded_network(0, "densenet", (3, 32, 32), 10, decoder=False).trunk
    assert sum(isinstance(layer, nn.Conv2d) for layer in trunk.modules()) + 1 == 40
    assert trunk(torch.rand(2, 3, 32, 32)).shape == (2, 16 + 36 * 12)
    assert size(trunk) + 4_490 == 1_019_722  # with the original's 10-way classifier


def test_the_decoder_sees_only_the_chosen_vector():
    network = seeded_network(0, "small", (1, 28, 28), 3, decoder=True)
    z = torch.randn(1, 3, 16, requires_grad=True)
    network.reconstruct(z, torch.tensor([[1]])).sum().backward()
    assert z.grad.abs().sum(2).bool().tolist() == [[False, True, False]]


@pytest.mark.parametrize(("name", "shape"), [("small", (28, 28, 3)), ("head", (7,))])
def test_a_stack_computes_what_its_members_do(name, shape):
    values = np.random.default_rng(0).integers(0, 255, (12, *shape), np.uint8)
    data = Data(values, np.arange(12) % 4, 4, torch.device("cpu"))
    networks = [seeded_network(seed, name, data.shape, 4, name == "small") for seed in range(2)]
    rows, stacked = torch.arange(12).view(6, 2), stack(networks)
    together = stacked(data.inputs(rows)).unflatten(0, (6, 2))
    for member, network in enumerate(networks):
        own = rows[:, [member]]
        alone = network(data.inputs(own))
        torch.testing.assert_close(together[:, member], alone, atol=1e-4, rtol=0)
        if network.decoder:
            rebuilt = stacked.reconstruct(together.flatten(0, 1), data.labels[rows])
            expected = network.reconstruct(alone, data.labels[own])
            torch.testing.assert_close(rebuilt.chunk(2, dim=1)[member], expected)


@pytest.mark.parametrize(("name", "side"), [("small", 28), ("paper", 18), ("densenet", 8)])
def test_each_network_learns(name, side):
    labels = np.arange(24) % 3
    images = np.random.default_rng(0).integers(0, 60, (24, side, side, 3), np.uint8)
    images[np.arange(24), :, :, labels] += 190
    data = Data(images, labels, 3, torch.device("cpu"), ghost=False)
    recipe = Recipe(name, epochs=8, learning_rate=0.002, batch_size=12, decoder=name == "paper")
    [trained] = Trainer(data, recipe, 24).train([Member("a", 0, np.arange(24), np.arange(24))])
    assert (score(trained, data)[0].nearest_classes[:, 0] == labels).all()
