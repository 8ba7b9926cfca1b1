"""Copies, flaws and strangers to plant among real pictures."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

Random = np.random.Generator
Edit = Callable[[Image.Image, Random], Image.Image]
SMALL_SIDE = 64  # up to here, the edits that lose pixels are gentler


def resized(picture: Image.Image, random: Random) -> Image.Image:
    factor = random.uniform(*(0.3, 0.7) if picture.width > SMALL_SIDE else (1.3, 2.5))
    return picture.resize((round(picture.width * factor), round(picture.height * factor)))


def recompressed(picture: Image.Image, random: Random) -> Image.Image:
    quality = random.integers(*(15, 50) if picture.width > SMALL_SIDE else (60, 90))
    picture.save(file := io.BytesIO(), "JPEG", quality=int(quality))
    return Image.open(file)


def mirrored(picture: Image.Image, random: Random) -> Image.Image:
    return ImageOps.mirror(picture) if random.random() < 0.75 else ImageOps.flip(picture)


def turned(picture: Image.Image, random: Random) -> Image.Image:
    return picture.rotate(90 * int(random.integers(1, 4)), expand=True)


def rotated(picture: Image.Image, random: Random) -> Image.Image:
    angle = random.uniform(3, 15) * random.choice((-1, 1))
    return picture.rotate(angle, Image.Resampling.BILINEAR, expand=random.random() < 0.3)


def cropped(picture: Image.Image, random: Random) -> Image.Image:
    kept = random.uniform(0.6 if picture.width > SMALL_SIDE else 0.8, 0.95, 2) * picture.size
    corner = random.random(2) * (picture.size - kept)
    left, top, right, bottom = np.concatenate([corner, corner + kept]).round().tolist()
    return picture.crop((left, top, right, bottom))


def recoloured(picture: Image.Image, random: Random) -> Image.Image:
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = enhancer(picture).enhance(random.uniform(0.6, 1.4))
    gains = random.uniform(0.85, 1.15, len(picture.getbands()))
    return picture.point((gains[:, None] * np.arange(256)).clip(max=255).astype(int).ravel())


def combined(picture: Image.Image, random: Random) -> Image.Image:
    for edit in (cropped, mirrored, recoloured, recompressed):
        picture = edit(picture, random)
    return picture


def blurry(picture: Image.Image, random: Random) -> Image.Image:
    return picture.filter(ImageFilter.GaussianBlur(random.uniform(0.005, 0.02) * picture.width))


def dark(picture: Image.Image, random: Random) -> Image.Image:
    return ImageEnhance.Brightness(picture).enhance(random.uniform(0.08, 0.3))


def blank(picture: Image.Image, random: Random) -> Image.Image:
    shape = np.asarray(picture).shape
    values = random.normal(
        random.choice([0, 255, int(random.integers(256))]), random.uniform(0, 3), shape
    )
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def noise(picture: Image.Image, random: Random) -> Image.Image:
    return Image.fromarray(random.integers(0, 256, np.asarray(picture).shape, np.uint8))


def screenshot(picture: Image.Image, random: Random) -> Image.Image:
    """A title bar and lines of text."""
    page = Image.new("RGB", (480, 360), "white")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 480, 40), tuple(random.integers(0, 200, 3).tolist()))
    for top in range(56, 340, int(random.integers(18, 40))):
        letters = random.choice([*"etaoinshrdlu   "], random.integers(15, 60))
        pen.text((20, top), "".join(letters), "black", font_size=15)
    return page.convert(picture.mode).resize(picture.size)


EDITS: tuple[Edit, ...] = (
    *(resized, recompressed, mirrored, turned),
    *(rotated, cropped, recoloured, combined),
)
FLAWS: tuple[Edit, ...] = (blurry, dark, blank)
