"""DICOM slices, through pydicom."""

import io
from typing import Any

import numpy as np

from ghost.images.intensity import to_8_bits
from ghost.images.limits import Unreadable, optional_package, refuse_large


def is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM"


def dicom_values(content: bytes) -> tuple[np.ndarray, str]:
    """The first frame, with greater as brighter, and the kind of image whose scale it shares.

    A file that has a window is shown through it, in 8 bits, as a viewer shows it.
    """
    pydicom = optional_package("pydicom", "DICOM", "dicom")
    scan = pydicom.dcmread(io.BytesIO(content))
    if "Rows" not in scan:
        raise Unreadable("a DICOM file with no image")
    refuse_large(scan.Columns, scan.Rows)
    try:
        values = pydicom.pixels.pixel_array(scan, index=0)
    except (RuntimeError, NotImplementedError) as error:
        syntax = scan.file_meta.TransferSyntaxUID.name
        raise Unreadable(
            f"DICOM that the installed pydicom plugins cannot decode: {syntax}"
        ) from error
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        values = pydicom.pixels.apply_color_lut(values, scan)
    # Stored values mean the same only at one depth, unless they are rescaled to a unit.
    modality, depth = scan.get("Modality", ""), scan.get("BitsStored")
    kind = f"DICOM {modality}" if modality in ("CT", "PT") else f"{depth}-bit DICOM {modality}"
    if values.ndim == 3:
        return values, kind
    is_inverted = scan.PhotometricInterpretation == "MONOCHROME1"
    if (shown := _windowed(pydicom.pixels, values, scan)) is not None:
        return 255 - shown if is_inverted else shown, kind
    if is_inverted:
        brightest = (1 << depth) - 1 if values.dtype.kind == "u" else -1
        values = np.asarray(brightest, values.dtype) - values
    return pydicom.pixels.apply_modality_lut(values, scan), kind


def _windowed(pixels: Any, values: np.ndarray, scan: Any) -> np.ndarray | None:
    """None if the file has no window or lookup table that can be used."""
    has_table = bool(scan.get("VOILUTSequence"))
    if not has_table and None in (scan.get("WindowCenter"), scan.get("WindowWidth")):
        return None
    values = pixels.apply_modality_lut(values, scan)
    try:
        if has_table:
            ends = 0, (1 << scan.VOILUTSequence[0].LUTDescriptor[2]) - 1
            return to_8_bits(pixels.apply_voi(values.astype(np.int64), scan), *ends)
        ends = pixels.apply_windowing(np.array([-1e30, 1e30]), scan)
        return to_8_bits(pixels.apply_windowing(values, scan), *ends)
    except ValueError:  # such as a width of 0
        return None
