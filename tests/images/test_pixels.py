import io
import struct
import sys
import zlib
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps
from tiny_sources import column, encoded, pixels, skipped, write_files

from ghost.errors import GhostError
from ghost.images import limits
from ghost.results.originals import Originals
from ghost.steps.decode import decode

RAMP = np.arange(0, 256, 4, dtype=np.uint8).reshape(8, 8)
COLOUR = pixels("colour")


def decoded(tmp_path, *contents, **options):
    files = {f"{'ab'[i > 0]}/{i}.png": content for i, content in enumerate(contents)}
    return decode(str(write_files(tmp_path / "in", files)), tmp_path / "out", **options)


@pytest.mark.parametrize(
    "content",
    [
        encoded(RAMP),
        encoded(Image.fromarray(RAMP).convert("RGB")),
        encoded(Image.fromarray(RAMP).convert("P")),
        encoded(Image.fromarray(RAMP).convert("LA")),
        encoded(RAMP, "GIF"),
        encoded(RAMP.astype(np.uint16) * 257),
        encoded(RAMP.astype(np.uint16) * 257, "PPM"),
        encoded((RAMP.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
        encoded(RAMP.astype(np.float32) / 255, "TIFF"),
    ],
    ids=["L", "RGB", "P", "LA", "GIF", "16-bit", "16-bit PGM", "big-endian", "float"],
)
def test_grey_in_any_mode_is_the_same_grey(tmp_path, content):
    store = decoded(tmp_path, content, encoded(RAMP))
    assert np.array_equal(store.images[0], RAMP[..., None])
    assert store.digests[0] == store.digests[1]


@pytest.mark.parametrize(
    "content",
    [
        encoded(Image.fromarray(COLOUR).convert("RGBA")),
        encoded(Image.fromarray(COLOUR).quantize(64)),
        encoded(Image.fromarray(COLOUR).convert("CMYK"), "TIFF"),
        encoded(COLOUR, "WEBP", lossless=True),
        encoded(COLOUR, "BMP"),
    ],
    ids=["RGBA", "P", "CMYK", "WebP", "BMP"],
)
def test_colour_in_any_mode_is_the_same_colour(tmp_path, content):
    store = decoded(tmp_path, content, encoded(RAMP))
    assert np.array_equal(store.images[0], COLOUR)
    assert np.array_equal(store.images[1], np.dstack([RAMP] * 3))


def test_cmyk_jpeg_is_not_inverted(tmp_path):
    red = Image.new("RGB", (8, 8), (200, 30, 30)).convert("CMYK")
    store = decoded(tmp_path, encoded(red, "JPEG"), encoded(RAMP))
    assert np.allclose(store.images[0], (200, 30, 30), atol=3)


def test_a_drawing_on_a_transparent_ground_stays_visible(tmp_path):
    ink = np.dstack([np.zeros((8, 8, 3), np.uint8), RAMP])
    store = decoded(tmp_path, encoded(ink), encoded(RAMP))
    assert np.array_equal(store.images[0, ..., 0], 255 - RAMP)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "JPEG"])
def test_exif_rotation_is_applied(tmp_path, format):
    upright = np.kron(RAMP[:4], np.ones((8, 8), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encoded(np.rot90(upright).copy(), format, exif=exif, lossless=True)
    store = decoded(tmp_path, turned, encoded(upright))
    assert np.allclose(store.images[0], store.images[1], atol=3)
    assert (column(store, "width"), column(store, "height")) == ([64, 64], [32, 32])


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation):
    image = Image.fromarray(COLOUR[:5])
    image.getexif()[0x0112] = orientation
    tagged = encoded(image, exif=image.getexif())
    store = decoded(tmp_path, tagged, encoded(ImageOps.exif_transpose(image)))
    first, second = store.index.select(["width", "height", "digest"]).to_pylist()
    assert first == second


def test_a_photograph_with_broken_exif_is_still_read(tmp_path):
    store = decoded(tmp_path, encoded(RAMP, exif=b"Exif\0\0garbage!garbage!"), encoded(RAMP))
    assert np.array_equal(store.images[0], store.images[1])


@pytest.mark.parametrize(("limit", "side"), [(128, 20), (16, 16)])
def test_the_side_is_the_median_readable_image_s_longer_side(tmp_path, limit, side):
    sizes = [(300, 40), (10, 20), (6, 6)]
    images = [encoded(Image.new("L", size, 77)) for size in sizes]
    cut = encoded(pixels("large", 90))[:300]
    store = decoded(tmp_path, *images, cut, cut, image_size=limit)
    assert store.images.shape == (3, side, side, 1)
    assert (store.images == 77).all()
    assert list(zip(column(store, "width"), column(store, "height"), strict=True)) == sizes


def test_an_image_over_the_limit_is_left_out_on_its_header_alone(tmp_path):
    header = f"P5 {limits.MAX_PIXELS // 1000 + 1} 1000 255 ".encode()
    store = decoded(tmp_path, encoded(RAMP), encoded(RAMP), header)
    assert skipped(store) == {
        "b/2.png": "over the limit of 250,000,000 pixels an image: 250,001 x 1,000"
    }


def test_pillow_s_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert len(decoded(tmp_path, encoded(RAMP), encoded(RAMP))) == 2
    assert Image.MAX_IMAGE_PIXELS == 10


def dicom(values, **tags):
    import pydicom

    image = pydicom.Dataset()
    image.SOPClassUID = pydicom.uid.CTImageStorage
    image.set_pixel_data(values, tags.pop("PhotometricInterpretation", "MONOCHROME2"), 12)
    image.update(tags)
    image.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def colour_png(values):
    """Of 16 bits, which Pillow cannot write."""
    header = struct.pack(">IIBBBBB", *values.shape[1::-1], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(
    "saved",
    [
        lambda x: encoded((x * 1176).round().astype(np.uint16)),
        lambda x: encoded((20_000 + x * 900).round().astype(np.uint16), "TIFF"),
        lambda x: colour_png((np.dstack([x] * 3) * 4095).round()),
        lambda x: encoded((x * 1.004).astype(np.float32), "TIFF"),
        lambda x: encoded((x * 0.02).astype(np.float32), "TIFF"),
        lambda x: dicom(
            (x * 3000).round().astype(np.uint16), RescaleSlope=1, RescaleIntercept=-1024
        ),
        lambda x: dicom(
            4095 - (x * 900).astype(np.uint16), PhotometricInterpretation="MONOCHROME1"
        ),
    ],
    ids=["16-bit", "offset", "16-bit colour", "overshoot", "faint float", "CT", "inverted X-ray"],
)
def test_deep_images_are_scaled_by_their_set(tmp_path, saved):
    bright = np.linspace(0, 1, 64).reshape(8, 8)
    store = decoded(tmp_path, saved(bright), saved(bright / 2))
    np.testing.assert_allclose(store.images[..., 0], [255 * bright, 127.5 * bright], atol=2)
    assert [
        Originals(store).pixels(row, item).max()
        for row, item in Originals(store).items(np.arange(2))
    ] == [*store.images.max(axis=(1, 2, 3))]


def test_arrays_are_scaled_alike_and_one_hot_pixel_darkens_nothing(tmp_path):
    images = np.tile(RAMP.astype(np.uint16) * 4, (200, 1, 1))
    images[0, 0, 0] = 65_535
    np.savez(tmp_path / "set.npz", images=images, labels=np.arange(200) % 2)
    assert decode(str(tmp_path / "set.npz"), tmp_path / "out").images[1].max() == 255


def test_heic_is_read_or_names_its_extra(tmp_path, monkeypatch):
    import pillow_heif

    smooth = Image.fromarray(COLOUR[:2, :3]).resize((96, 64))
    pillow_heif.from_pillow(smooth).save(file := io.BytesIO(), quality=95)
    store = decoded(tmp_path, encoded(smooth), encoded(smooth), file.getvalue())
    assert np.abs(store.images[2].astype(int) - store.images[0]).mean() < 3
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "ghost-loss[heic]" in skipped(decoded(tmp_path))["b/2.png"]


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")])
def test_a_lack_of_memory_is_not_blamed_on_the_file(tmp_path, monkeypatch, error):
    content = encoded(RAMP)
    monkeypatch.setattr(ImageFile.ImageFile, "load", Mock(side_effect=error))
    with pytest.raises(GhostError, match="memory ran out"):
        decoded(tmp_path, content, content)
