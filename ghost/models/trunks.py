"""The layers below the Hit-or-Miss head."""

import torch
from torch import Tensor, nn

HEAD_WIDTH = 128


def small(channels: int) -> nn.Sequential:
    """The paper's two convolutions at a 400th of the cost, for 28 x 28 images."""
    return nn.Sequential(
        nn.BatchNorm2d(channels, affine=False),
        nn.Conv2d(channels, 32, 7, stride=3),
        nn.ReLU(inplace=True),
        nn.Conv2d(32, 64, 4, stride=2),
        nn.ReLU(inplace=True),
        nn.Flatten(),
    )


def paper(channels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, 256, 9),
        nn.ReLU(inplace=True),
        nn.Conv2d(256, 256, 9, stride=2),
        nn.ReLU(inplace=True),
        nn.Flatten(),
    )


def head(features: int) -> nn.Sequential:
    """One hidden layer: a linear map cannot pull a whole class into one small hit zone."""
    return nn.Sequential(nn.Linear(features, HEAD_WIDTH), nn.ReLU())


def _activated_conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), convolution)


class DenseLayer(nn.Module):
    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__()
        self.grow = _activated_conv(inputs, growth, 3)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps, self.grow(maps)], dim=1)


def densenet(channels: int) -> nn.Sequential:
    """DenseNet-40-12 (Huang et al., 2017): no bottlenecks, no compression."""
    width, growth = 16, 12
    layers: list[nn.Module] = [nn.Conv2d(channels, width, 3, padding=1, bias=False)]
    for block in range(3):
        if block:
            layers += [_activated_conv(width, width, 1), nn.AvgPool2d(2)]
        for _ in range(12):
            layers.append(DenseLayer(width, growth))
            width += growth
    pooling = [nn.BatchNorm2d(width), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, *pooling)


TRUNKS = {"small": small, "paper": paper, "densenet": densenet, "head": head}
