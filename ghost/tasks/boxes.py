"""One class for each box. A box is judged as an image is, from its crop."""

import numpy as np
import pyarrow as pa

from ghost.tasks.base import RECTANGLE
from ghost.tasks.classes import Classes


class Boxes(Classes):
    noun = "boxes"
    columns = ("image", "box")

    def fits(self, index: pa.Table) -> bool:
        return "box" in index.column_names

    def locate(self, rows: pa.Table) -> dict[str, pa.ChunkedArray | np.ndarray]:
        boxes = rows["box"].combine_chunks().flatten().to_numpy().reshape(-1, 4)
        return {"id": rows["id"], "image": rows["image"]} | dict(
            zip(RECTANGLE, boxes.T, strict=True)
        )
