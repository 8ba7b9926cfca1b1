"""What `check_labels` does when its labels are tags."""

from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis import arrays, own_model
from ghost.analysis.examples import UNDECIDED, Examples
from ghost.analysis.space import Space
from ghost.analysis.tags.arrays import GivenTags
from ghost.analysis.tags.beliefs import TagEvidence, infer_tag_beliefs
from ghost.analysis.tags.matrix import tag_lists
from ghost.analysis.tags.own_model import require_held_out_outputs, require_sigmoid_outputs
from ghost.analysis.tags.verdicts import TagAssessment, reach_tag_verdicts
from ghost.analysis.verdicts import VERDICTS


def check_tags(
    tags: GivenTags, examples: Examples, space: Space | None, probabilities: Any
) -> tuple[dict[str, pa.Array], TagAssessment]:
    """The columns of the result, and what its bounds are read from."""
    chances = None if probabilities is None else _outputs(probabilities, tags)
    if chances is not None:
        neighbours = space.neighbours if space else None
        require_held_out_outputs(chances, tags.matrix, examples, neighbours)
    beliefs, _ = infer_tag_beliefs(TagEvidence.gather(tags.matrix, examples, space, chances))
    undecided = np.full(len(examples), UNDECIDED)
    assessment = TagAssessment.of(beliefs, examples, tags.matrix, undecided)
    verdicts = reach_tag_verdicts(assessment)
    columns = {
        "label": tag_lists(tags.matrix, tags.names),
        "p_wrong": pa.array(verdicts.p_wrong, mask=~verdicts.judged),
        "suggested": tag_lists(verdicts.suggested, tags.names),
        "verdict": pa.array(VERDICTS).take(verdicts.verdict),
    }
    return columns | verdicts.suspect_columns(tags.names), assessment


def _outputs(probabilities: Any, tags: GivenTags) -> np.ndarray:
    """[rows, tags], in the tags' order."""
    values = arrays.as_matrix(probabilities, "probabilities", len(tags.matrix))
    require_sigmoid_outputs(values)
    header = getattr(probabilities, "column_names", getattr(probabilities, "columns", None))
    named = None if header is None or list(header) == [*range(len(header))] else [*map(str, header)]
    names = tags.names.cast(pa.string()).to_pylist()
    if tags.has_columns and not set(named or ()) & set(names) and values.shape[1] == len(names):
        return values
    return values[:, own_model.class_columns(names, values.shape[1], named)]
