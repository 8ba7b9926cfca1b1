"""A mask for each image. What is wrong with one is told by proposals, and not by its row."""

import pyarrow as pa

from ghost.tasks.classes import Classes


class Masks(Classes):
    columns = ("mask",)
    steps = "steps.masks"

    def fits(self, index: pa.Table) -> bool:
        return "mask" in index.column_names

    def issues(self, audit: pa.Table) -> pa.Table:
        return self._flaws(audit)
