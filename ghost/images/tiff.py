"""The TIFF files of science and remote sensing, which Pillow misreads, through tifffile."""

import io

import numpy as np
from PIL import Image, TiffImagePlugin

from ghost.images.limits import Unreadable, optional_package, refuse_large

_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def needs_tifffile(content: bytes) -> bool:
    """Whether it is a TIFF file of several deep bands, or one that Pillow does not know."""
    if not content.startswith(_MAGIC):
        return False
    try:
        tags = Image.open(io.BytesIO(content), formats=["TIFF"]).tag_v2  # type: ignore[attr-defined]
    except (OSError, ValueError, SyntaxError):
        return True
    is_deep = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,))) > 8
    return is_deep and tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) > 1


def tiff_values(content: bytes) -> tuple[np.ndarray, int | None]:
    """The first page's first three bands, or its first if it has fewer; and its orientation.

    A band of opacity follows three others.
    """
    tifffile = optional_package("tifffile", "This kind of TIFF", "tiff")
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        refuse_large(page.imagewidth, page.imagelength * max(1, page.samplesperpixel // 4))
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            optional_package("imagecodecs", "This compression of TIFF", "tiff")
        if page.imagedepth > 1:
            raise Unreadable("a TIFF file of a volume")
        values = page.asarray(maxworkers=1)
        has_opacity = tuple(page.extrasamples) in ((1,), (2,))
        orientation = page.tags.valueof("Orientation")
        if "S" in page.axes:
            values = np.moveaxis(values, page.axes.index("S"), -1)
    if values.ndim == 3:
        bands = values.shape[2]
        values = values[..., 0] if bands < 3 else values[..., : 4 if has_opacity else 3]
    return np.ascontiguousarray(values), orientation
