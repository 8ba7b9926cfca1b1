"""Made-up photographs: overlapping shapes of many sizes, which have a real one's statistics."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw


@cache
def scene(seed, size=(160, 120)):
    random, picture = (
        np.random.default_rng(seed),
        Image.new("RGB", (2 * size[0], 2 * size[1]), "grey"),
    )
    pen = ImageDraw.Draw(picture)
    for radius in np.geomspace(size[0] / 1.5, 4, 150):
        centre = random.random(2) * picture.size
        corners = centre + radius * random.uniform(-1, 1, (4, 2))
        pen.polygon(corners.ravel().tolist(), tuple(random.integers(0, 256, 3).tolist()))
    return picture.reduce(2)


def scenes(count):
    return [scene(seed) for seed in range(count)]
