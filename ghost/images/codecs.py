"""From an image file's bytes to upright 8-bit pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ghost.errors import GhostError
from ghost.images.dicom import dicom_values, is_dicom
from ghost.images.intensity import Extent, IntensityRanges, intensity_ranges_of, to_8_bits
from ghost.images.limits import Unreadable as Unreadable
from ghost.images.limits import optional_package, refuse_large
from ghost.images.tiff import needs_tifffile, tiff_values

# Large files are decoded at a fraction of their size: the same one for any side up to this.
USUAL_SIDE = 224
# Not every format that Pillow knows: some of them start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "JPEG2000", "TGA")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_UPRIGHT = {  # by EXIF orientation; from 5 on, width and height change places
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_LOW_BYTES = {
    f"{mode};16{order}": f"{mode};16{other}"
    for mode in ("RGB", "RGBA")
    for order, other in ("BL", "LB", "NB")
}


class Decoded(NamedTuple):
    pixels: np.ndarray  # uint8 [height, width, 1 or 3]
    size: tuple[int, int]  # of the upright original
    extent: Extent | None  # if it is deeper than 8 bits
    orientation: int | None


@contextmanager
def own_limits() -> Iterator[None]:
    """Pillow's size limit is below a modern phone's photograph, and its warnings name no file."""
    previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        Image.MAX_IMAGE_PIXELS = previous


def on_white(image: Image.Image) -> Image.Image:
    canvas, layer = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    canvas.paste(layer, mask=layer)
    return canvas


def decode_file(content: bytes, side: int, intensity_ranges: IntensityRanges) -> Decoded:
    """With enough pixels to shrink well to `side`. With no range, a deep image sets its own."""
    if not content:
        raise Unreadable("the file is empty")
    try:
        return _decoded(content, 3 * max(side, USUAL_SIDE) // 2, intensity_ranges)
    except Unreadable:
        raise
    except UnidentifiedImageError as error:
        raise Unreadable("not an image, or in a format that cannot be read") from error
    except Exception as error:  # the decoders raise errors of many kinds
        if isinstance(error, MemoryError) or "memory" in str(error).lower():
            raise GhostError(
                "memory ran out while decoding an image, which may be sound; give the job more "
                "memory, or fewer --cores"
            ) from error
        raise Unreadable(f"truncated or damaged: {error}") from error


def _decoded(content: bytes, least: int, intensity_ranges: IntensityRanges) -> Decoded:
    image, values, kind, orientation = None, None, None, None
    if is_dicom(content):
        values, kind = dicom_values(content)
    elif needs_tifffile(content):
        values, orientation = tiff_values(content)
        orientation = orientation if orientation in _UPRIGHT else None
    else:
        image = opened(content)
        width, height = image.size
        refuse_large(width, height)
        image.draft(None, (least, least))
        values = _deep_values(image, content)
        if image.format == "TIFF":  # Pillow turns these upright as it loads them
            width, height = image.size
        orientation = orientation_of(image)
    extent = None
    if values is not None:
        height, width = values.shape[:2]
        image, extent = _scaled(values, kind, intensity_ranges)
    assert image is not None
    plain = _reduced(image, max(1, min(image.size) // (2 * least)))
    if orientation:
        plain = plain.transpose(_UPRIGHT[orientation])
        width, height = (height, width) if orientation >= 5 else (width, height)
    return Decoded(np.atleast_3d(np.asarray(plain)), (width, height), extent, orientation)


def _scaled(
    values: np.ndarray, kind: str | None, intensity_ranges: IntensityRanges
) -> tuple[Image.Image, Extent | None]:
    """In 8 bits. A fourth channel is opacity, which has its type's whole range."""
    if values.dtype == np.uint8:
        return Image.fromarray(values), None
    kind = kind or ("float" if values.dtype.kind == "f" else "integer")
    colours = values[..., :3] if values.ndim == 3 else values
    finite = colours[np.isfinite(colours)] if colours.dtype.kind == "f" else colours
    if not finite.size:
        raise Unreadable("the image holds only NaN or infinity")
    extent = kind, float(finite.min()), float(finite.max())
    pixels = to_8_bits(
        colours, *(intensity_ranges.get(kind) or intensity_ranges_of([extent])[kind])
    )
    if values.shape[2:] == (4,):
        opaque = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        pixels = np.dstack([pixels, to_8_bits(values[..., 3], 0, opaque)])
    return Image.fromarray(pixels), extent


def opened(content: bytes) -> Image.Image:
    if content[4:8] == b"ftyp" and content[8:12] in _HEIF_BRANDS and b"avif" not in content[:48]:
        optional_package("pillow_heif", "HEIC", "heic").register_heif_opener()
        return Image.open(io.BytesIO(content), formats=["HEIF"])
    return Image.open(io.BytesIO(content), formats=_formats())


@cache
def _formats() -> list[str]:
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _deep_values(image: Image.Image, content: bytes) -> np.ndarray | None:
    """It loads the image. Of 16-bit colour Pillow keeps the high bytes, so that is read twice."""
    tiles = list(getattr(image, "tile", ()))
    modes = [
        tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args for tile in tiles
    ]
    image.load()
    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image)
    if not tiles or not all(isinstance(mode, str) and mode in _LOW_BYTES for mode in modes):
        return None
    again, low = opened(content), _LOW_BYTES[str(modes[0])]
    again.tile = [  # type: ignore[attr-defined]
        tile._replace(args=(low, *tile.args[1:]) if isinstance(tile.args, tuple) else low)
        for tile in tiles
    ]
    return np.asarray(image).astype(np.uint16) << 8 | np.asarray(again)


def orientation_of(image: Image.Image) -> int | None:
    """Not `ImageOps.exif_transpose`, which fails on good pixels if any tag is malformed."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:
        return None
    return orientation if orientation in _UPRIGHT else None


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """Grey or RGB. A huge image goes strip by strip, since converting it makes several copies."""
    if factor == 1 or image.mode in ("L", "RGB"):
        return _grey_or_rgb(image) if factor == 1 else _grey_or_rgb(image).reduce(factor)
    tops = range(0, image.height, 64 * factor)
    boxes = ((0, top, image.width, min(top + tops.step, image.height)) for top in tops)
    strips = [np.asarray(_grey_or_rgb(image.crop(box)).reduce(factor)) for box in boxes]
    return Image.fromarray(np.concatenate(strips))


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return on_white(image)
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
