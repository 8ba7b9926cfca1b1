"""One class for each image."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.suspects import rows_to_review
from ghost.tasks.base import Task, issue_table

# Verdicts that are issues of their own. Every other suspect is a `wrong_label`.
OWN_KINDS = ("no_class", "ambiguous")
LABEL_KINDS = ("conflict", "wrong_label", "missing_label", "extra_label", *OWN_KINDS)


class Classes(Task):
    noun = "images"

    def fits(self, index: pa.Table) -> bool:
        return True

    def issues(self, audit: pa.Table) -> pa.Table:
        return pa.concat_tables([self._suspects(audit), self._flaws(audit)])

    def locate(self, rows: pa.Table) -> dict[str, pa.ChunkedArray | np.ndarray]:
        """The columns of `ISSUES` that say where these rows of the audit table are."""
        return {"id": rows["id"], "image": rows["id"]}

    def _suspects(self, audit: pa.Table) -> pa.Table:
        rows = rows_to_review(audit)
        suspects = audit.take(rows)
        has_own_kind = pc.is_in(suspects["verdict"], pa.array(OWN_KINDS))
        kinds = pc.if_else(has_own_kind, suspects["verdict"], "wrong_label")
        stands = pc.equal(suspects["suggested"], suspects["label"])
        other_class = pc.if_else(stands, suspects["rival"], suspects["suggested"])
        # The sound side of a conflict is listed only to be compared with.
        is_sound = pc.and_(stands, suspects["conflict"].fill_null(False))
        other_class = pc.if_else(is_sound, None, other_class)
        return issue_table(
            len(rows),
            **self.locate(suspects),
            kind=pc.if_else(suspects["conflict"].fill_null(False), "conflict", kinds),
            label=suspects["label"],
            suggested=pc.if_else(pc.equal(suspects["verdict"], "no_class"), None, other_class),
            chance=suspects["p_wrong"],
            row=rows,
        )

    def _flaws(self, audit: pa.Table) -> pa.Table:
        """One issue for each flaw of a row on which nobody has decided."""
        flaws = pc.if_else(audit["decision"].is_null(), audit["flaws"], None).combine_chunks()
        rows = pc.list_parent_indices(flaws)
        flawed = audit.take(rows)
        kinds = pc.list_flatten(flaws)
        return issue_table(
            len(rows), **self.locate(flawed), kind=kinds, label=flawed["label"], row=rows
        )
