"""Several networks side by side as one, sharing no weight and no statistic.

Each member owns an equal, consecutive slice of every activation's second dimension and of every
parameter's and buffer's first.
"""

import copy

import torch
from torch import Tensor, nn

from ghost.models.network import Network


class StackedLinear(nn.Module):
    def __init__(self, members: int, before_norm: bool) -> None:
        super().__init__()
        self.members, self.before_norm = members, before_norm
        self.weight = nn.Parameter()
        # BatchNorm cancels a bias, leaving a gradient of rounding errors that vary with the stack.
        self.bias = nn.Parameter(requires_grad=not before_norm)

    def forward(self, inputs: Tensor) -> Tensor:
        # The weight goes on the left, so that its gradient comes out in its own layout.
        weight = self.weight.unflatten(0, (self.members, -1))
        columns = inputs.T.unflatten(0, (self.members, -1))
        outputs = torch.baddbmm(self.bias.view(self.members, -1, 1), weight, columns)
        rows = outputs.flatten(0, 1).T
        return rows.contiguous() if self.before_norm else rows  # BatchNorm is slow on a transpose


def can_stack(network: str) -> bool:
    """DenseNet joins its channels, which would interleave the members."""
    return network != "densenet"


def stack(networks: list[Network]) -> Network:
    # A lone head takes the stacked form too, so that it rounds as it would among companions.
    if len(networks) == 1 and any(isinstance(m, nn.Conv2d) for m in networks[0].modules()):
        return networks[0]
    stacked = copy.deepcopy(networks[0])
    for name, layer in list(stacked.named_modules()):
        if isinstance(layer, nn.Linear):
            stacked.set_submodule(name, StackedLinear(len(networks), name.startswith("head.")))
        elif isinstance(layer, nn.Conv2d):
            layer.groups = len(networks)
    states = [network.state_dict() for network in networks]
    for name, tensor in stacked.state_dict(keep_vars=True).items():
        if tensor.dim():
            tensor.data = torch.cat([state[name] for state in states])
    return stacked
