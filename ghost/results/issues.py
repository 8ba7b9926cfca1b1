"""The one list of all that is worth a look, which issues.csv and the page both show."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.tasks import task_of
from ghost.tasks.base import issue_table


def list_issues(audit: pa.Table, *others: pa.Table) -> pa.Table:
    """The issues of an audit table and any `others`, surest first.

    A conflict is a proven error, so those come first, with the copies side by side. Issues that
    have no chance come last, kind by kind.
    """
    issues = pa.concat_tables([*others, task_of(audit).issues(audit)])
    chance = issues["chance"].fill_null(-1).to_numpy()
    chance = np.where(pc.equal(issues["kind"], "conflict"), np.inf, chance)
    kinds = pc.index_in(issues["kind"], issues["kind"].unique()).to_numpy()
    return issues.take(np.lexsort((np.where(chance < 0, kinds, 0), -chance)))


def unlabelled_issues(suggestions: pa.Table) -> pa.Table:
    """An issue for each image with no label, in the order in which to ask a person."""
    waiting = suggestions.sort_by("place")
    ids = waiting["id"]
    return issue_table(len(ids), id=ids, image=ids, kind="no_label", suggested=waiting["suggested"])
