"""The cleanlab user with DINOv2 in OpenVINO's int8, on every core.

As a program: LABELS.csv MODEL.xml makes the model, and LABELS.csv LABEL_COLUMN RESULT.npz MODEL.xml
uses it.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ghost.bench.cleanlab_user import SIDE, check_table, files_of, pooled
from ghost.features.checkpoint import PHOTO_BACKBONE

CALIBRATION_IMAGES = 64
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[
    ..., None, None
]


def pixels_of(file: Path) -> np.ndarray:
    picture = Image.open(file).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    planes = np.asarray(picture).transpose(2, 0, 1).astype(np.float32, order="C")
    return ((planes / 255 - MEAN) / DEVIATION)[None]


def make_model(table: str, model: str) -> None:
    """Quantise with NNCF's preset for transformers, calibrated on the table's own images."""
    import nncf
    import openvino
    import torch
    from transformers import AutoModel

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = AutoModel.from_pretrained(PHOTO_BACKBONE)

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            return pooled(self.network(pixels))

    samples = [pixels_of(file) for file in files_of(table)[:CALIBRATION_IMAGES]]
    example = torch.from_numpy(samples[0])
    plain = openvino.convert_model(Pooled().eval(), example_input=example, input=[*example.shape])
    options = {"model_type": nncf.ModelType.TRANSFORMER, "subset_size": len(samples)}
    openvino.save_model(nncf.quantize(plain, nncf.Dataset(samples), **options), model)


def features_of(files: list[Path], model: str) -> np.ndarray:
    import openvino

    compiled = openvino.compile_model(model, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    features = np.empty((len(files), compiled.output().shape[1]), np.float32)

    def keep(request: openvino.InferRequest, row: int) -> None:
        features[row] = request.get_output_tensor().data[0]

    # Spare requests, so that no core waits while the next picture is decoded.
    queue = openvino.AsyncInferQueue(compiled, 2 * (os.cpu_count() or 1))
    queue.set_callback(keep)
    for row, file in enumerate(files):
        queue.start_async(pixels_of(file), row)
    queue.wait_all()
    return features


if __name__ == "__main__":
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # both then send nothing
    if len(sys.argv) == 3:
        make_model(*sys.argv[1:])
    else:
        table, column, result, model = sys.argv[1:]
        check_table(table, column, result, partial(features_of, model=model))
