"""DICOM and scientific TIFF files look as the picture that they hold."""

import io

import numpy as np
import pytest
from tiny_sources import column, skipped, write_files

from ghost.steps.decode import decode

RAMP = np.add.outer(np.arange(16), 2 * np.arange(16)) / 45
COLOUR = np.dstack([RAMP, RAMP.T, 1 - RAMP])


def dicom(bits, has_window=True, is_inverted=False, is_deflated=False):
    from pydicom import Dataset, uid

    scan, shown = Dataset(), 1 - RAMP if is_inverted else RAMP
    scan.SOPClassUID, scan.Modality = uid.DigitalXRayImageStorageForPresentation, "DX"
    values = (shown * (2**bits - 1)).round().astype(np.uint16)
    scan.set_pixel_data(values, "MONOCHROME1" if is_inverted else "MONOCHROME2", bits)
    if has_window:
        scan.WindowCenter, scan.WindowWidth = [2 ** (bits - 1), 1], [2**bits, 2]
    if is_deflated:
        scan.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    scan.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def tiff(values, **options):
    import tifffile

    tifffile.imwrite(file := io.BytesIO(), values, **{"photometric": "rgb"} | options)
    return file.getvalue()


def assert_all_show(tmp_path, files, expected, others=None):
    store = decode(str(write_files(tmp_path / "in", files | (others or {}))), tmp_path / "audit")
    assert (sorted(column(store, "id")), skipped(store)) == (sorted(files), {})
    for image in store.images:
        np.testing.assert_allclose(image, 255 * np.atleast_3d(expected), atol=1.01)


@pytest.mark.parametrize("has_window", [True, False])
def test_dicom_of_any_depth_polarity_packing_and_name(tmp_path, has_window):
    files = {f"a/{bits}.dcm": dicom(bits, has_window) for bits in (10, 12, 16)}
    files["b/IM000001"] = dicom(12, has_window, is_inverted=True)
    files["b/1.2.840.113"] = dicom(12, has_window, is_deflated=True)
    files["b/2.IMA"] = dicom(14, has_window)
    assert_all_show(tmp_path, files, RAMP, {"a/LICENSE": b"text", "DICOMDIR": dicom(12)})


def test_deep_tiff_in_any_arrangement_of_bands(tmp_path):
    deep = (COLOUR * 4095).round().astype(np.uint16)
    more = np.dstack([deep, deep[..., :2] // 9])
    opaque = np.dstack([deep, np.full((16, 16), 65_535, np.uint16)])
    files = {
        "a/plain.tif": tiff(deep),
        "a/planar.tif": tiff(np.moveaxis(deep, 2, 0), planarconfig="separate"),
        "a/lzw.tif": tiff(deep, compression="lzw", byteorder=">"),
        "a/turned.tif": tiff(deep[::-1, ::-1], extratags=[(274, "H", 1, 3)]),
        "b/infrared.tif": tiff(more[..., :4], extrasamples=["unspecified"]),
        "b/five.tif": tiff(more, photometric="minisblack", planarconfig="contig"),
        "b/opaque.tif": tiff(opaque, extrasamples=["unassalpha"]),
        "b/float.tif": tiff(COLOUR.astype(np.float32)),
    }
    assert_all_show(tmp_path, files, COLOUR)
