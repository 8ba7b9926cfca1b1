"""The numbers in a mask's file, and the same file with other numbers."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from ghost.images.codecs import Unreadable, opened, orientation_of
from ghost.images.items import Item, content_of
from ghost.images.limits import refuse_large
from ghost.images.pixels import whole_image

GREY = 0x010101  # times a grey level is its colour
_LOSSY_TINT = 8  # by how much JPEG lets the channels of a grey differ
_KEPT_INFO = ("transparency", "icc_profile", "dpi", "exif", "compression")


class Raw(NamedTuple):
    """A mask as its file stores it, before any turn."""

    values: np.ndarray  # int32 [height, width]: numbers, or else colours as 0xRRGGBB
    is_colour: bool
    palette: np.ndarray | None  # the colour of each number
    is_lossy: bool
    orientation: int | None

    def colours_of(self, values: np.ndarray) -> np.ndarray:
        """Return what these values of the file look like."""
        if self.palette is not None:
            return self.palette[values]
        return values if self.is_colour else values.clip(0, 255) * GREY


class Frame(NamedTuple):
    size: tuple[int, int]  # of the upright image
    orientation: int | None

    def turn_from(self, stated: Sequence[float] | None) -> int | None:
        """Return the orientation, if annotations of this stated size lie on the unturned image."""
        is_unturned = tuple(stated or ()) == self.size[::-1] != self.size
        return self.orientation if is_unturned and (self.orientation or 0) > 4 else None


def frame_of(item: Item) -> Frame | None:
    """Return an image's size and turn, from its header if it can; None if it is unreadable."""
    content = content_of(item)[0]
    try:
        if (image := opened(content)).format in ("JPEG", "MPO") or (
            image.format == "PNG" and b"eXIf" not in content and b"profile type exif" not in content
        ):
            orientation = orientation_of(image) if image.format != "PNG" else None
            return Frame(image.size[::-1] if (orientation or 0) > 4 else image.size, orientation)
    except Exception:  # the full decoder knows more formats
        pass
    try:
        decoded = whole_image(content, {})
    except Unreadable:
        return None
    return Frame(decoded.size, decoded.orientation)


def upright(stored: np.ndarray, orientation: int | None) -> np.ndarray:
    """Return a view of a [height, width, ...] array, turned as this EXIF orientation says."""
    turned = stored.swapaxes(0, 1) if (orientation or 0) > 4 else stored
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return turned[::down, ::across]


def resampled(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return the nearest pixels at another (width, height)."""
    if pixels.shape[1::-1] == tuple(size):
        return pixels
    xs, ys = (
        ((np.arange(new) + 0.5) * old / new).astype(np.intp)
        for new, old in zip(size, pixels.shape[1::-1], strict=True)
    )
    return pixels[ys][:, xs]


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value and the length of each run of equal pixels, row by row."""
    flat = values.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    return flat[starts], np.diff(starts, append=len(flat))


def channels(colours: np.ndarray) -> np.ndarray:
    """Return the red, green and blue of packed colours, along a new last axis."""
    return np.asarray(colours)[..., None] >> np.array([16, 8, 0]) & 255


def read_mask(content: bytes) -> Raw:
    """Decode a mask's file without changing a number. Raises Unreadable."""
    image = _loaded(content)
    is_lossy = image.format in ("JPEG", "MPO") or (image.format, content[12:16]) == (
        "WEBP",
        b"VP8 ",
    )
    pixels, palette, is_colour = np.asarray(image), None, False
    if image.mode == "P":
        palette = np.zeros(256, np.int32)
        colours = _packed(np.reshape(image.getpalette() or [], (-1, 3)))
        palette[: len(colours)] = colours
    elif image.mode == "1":
        pixels = np.asarray(image.convert("L"))
    elif image.mode == "F":  # shares, or whole numbers
        pixels = np.rint(np.nan_to_num(pixels))
    elif _is_in_alpha(image, pixels):
        pixels = pixels[..., -1]
    elif pixels.ndim == 3:
        colour = np.asarray(image.convert("RGB"))
        if image.mode in ("LA", "RGBA") and not pixels[..., -1].all() and pixels[..., -1].any():
            colour = colour * (pixels[..., -1:] > 0)
        red, green, blue = np.moveaxis(colour, -1, 0)
        tint = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        is_colour = bool(tint.max() > _LOSSY_TINT * is_lossy)
        pixels = _packed(colour) if is_colour else green
    return Raw(pixels.astype(np.int32), is_colour, palette, is_lossy, orientation_of(image))


def painted(content: bytes, where: np.ndarray, value: int, is_colour: bool) -> bytes:
    """Return the file with this number or colour at these stored pixels, and all else as it was.

    Raises Unreadable if the file's mode cannot hold the value.
    """
    image = _loaded(content)
    if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
        raise Unreadable("its file has several pages, and all but the first would be lost")
    pixels = np.array(image)
    rgb = channels(np.array(value)) if is_colour else np.full(3, value)
    is_grey = len(set(rgb.tolist())) == 1
    new = image.copy()
    if image.mode == "P":
        ink: Any = _palette_number(new, pixels, rgb.tolist()) if is_colour else value
    elif _is_in_alpha(image, pixels):
        ink = (*pixels[0, 0, :-1].tolist(), int(rgb[0]))
    elif pixels.ndim == 3:
        ink = rgb.tolist()[: 1 if image.mode == "LA" else 3]
        if image.mode in ("LA", "RGBA"):
            ink.append(255 * bool(pixels[..., -1].all() or (value and pixels[..., -1].any())))
        ink = tuple(ink)
    else:
        ink = int(rgb[0])
    if not is_grey and image.mode not in ("P", "RGB", "RGBA"):
        new, ink = image.convert("RGB"), tuple(rgb.tolist())  # saved as grey while it was empty
    most = 65535 if image.mode.startswith("I;16") else 2**24 if image.mode in ("I", "F") else 255
    if np.max(ink) > most or (image.mode == "1" and new.mode == "1" and ink not in (0, 255)):
        raise Unreadable(f"its mode, {image.mode}, cannot hold the value {value}")
    if new.mode.startswith("I;16"):  # Pillow pastes only a byte into these
        pixels[where] = ink
        new.frombytes(pixels.tobytes())
    else:
        new.paste(ink, mask=Image.fromarray(np.ascontiguousarray(where)))
    return _saved(new, image, content)


def _loaded(content: bytes) -> Image.Image:
    try:
        image = opened(content)
        refuse_large(*image.size)
        image.load()
    except Unreadable:
        raise
    except UnidentifiedImageError as error:
        raise Unreadable("not an image, or in a format that cannot be read") from error
    except Exception as error:  # the decoders raise errors of many kinds
        raise Unreadable(f"truncated or damaged: {error}") from error
    if image.format == "PNG" and content[24] == 16 and len(image.getbands()) > 1:
        raise Unreadable("a mask with several channels of 16 bits cannot be read")
    return image


def _packed(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = (rgb[..., at].astype(np.int32) for at in range(3))
    return red << 16 | green << 8 | blue


def _is_in_alpha(image: Image.Image, pixels: np.ndarray) -> bool:
    """Whether the mask is one flat grey, and only its opacity shows the objects."""
    if image.mode not in ("LA", "RGBA") or pixels[..., -1].min() == 255:
        return False
    return bool((pixels[..., :-1] == pixels[0, 0, 0]).all())


def _palette_number(image: Image.Image, pixels: np.ndarray, rgb: list[int]) -> int:
    """The colour's place in the image's palette, where it is put if it is new."""
    colours = np.reshape(image.getpalette() or [], (-1, 3)).tolist()
    if rgb not in colours:
        free = min(set(range(257)) - set(np.unique(pixels).tolist()))
        place = len(colours) if len(colours) < 256 else free
        colours[place : place + 1] = [rgb]
        image.putpalette([value for colour in colours[:256] for value in colour])
        return place
    return colours.index(rgb)


def _saved(new: Image.Image, old: Image.Image, content: bytes) -> bytes:
    options = {name: old.info[name] for name in _KEPT_INFO if name in old.info}
    if old.format == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        for key, text in getattr(old, "text", {}).items():
            options["pnginfo"].add_text(key, text)
        if new.mode == "P":
            highest = int(np.asarray(new).max())
            options["bits"] = next(n for n in (1, 2, 4, 8) if n >= content[24] and highest < 2**n)
    # A lossy file is saved at its best, so that the rest of it changes as little as it can.
    best: dict[str, dict[str, object]] = {
        "JPEG": {"quality": 100, "subsampling": 0},
        "WEBP": {"lossless": True, "exact": True},
        "GIF": {"optimize": False},
    }
    options |= best.get(str(old.format), {})
    new.save(buffer := io.BytesIO(), old.format, **options)
    return buffer.getvalue()
