"""Any number of tags for each image. A row's label is all its tags as one text."""

import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.suspects import rows_to_review
from ghost.tasks.base import issue_table
from ghost.tasks.classes import Classes

# Each kind of issue, the audit table's list of such tags, and the column that names the tag.
KINDS = {"missing_label": ("missing", "suggested"), "extra_label": ("extra", "label")}


class Tags(Classes):
    columns = ("unknown_tags",)
    steps = "steps.tags"

    def fits(self, index: pa.Table) -> bool:
        return "unknown_tags" in index.column_names

    def _suspects(self, audit: pa.Table) -> pa.Table:
        """An issue for each suspect tag, after the copies whose tags differ."""
        rows = pa.array(rows_to_review(audit))
        suspects = audit.take(rows)
        torn = rows.filter(suspects["conflict"].combine_chunks())
        copies = audit.take(torn)
        known = {"label": copies["label"], "chance": copies["p_wrong"], "row": torn}
        tables = [issue_table(len(torn), **self.locate(copies), kind="conflict", **known)]
        for kind, (name, column) in KINDS.items():
            tags = suspects[name].combine_chunks()
            places = pc.list_parent_indices(tags)
            known = {column: tags.flatten(), "row": rows.take(places)}
            known["chance"] = pc.list_flatten(suspects[f"p_{name}"])
            where = self.locate(suspects.take(places))
            tables.append(issue_table(len(places), **where, kind=kind, **known))
        return pa.concat_tables(tables)
