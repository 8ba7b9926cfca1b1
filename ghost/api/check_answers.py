"""`check_answers`: several people's answers, on arrays."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis import arrays
from ghost.analysis.consensus.outcome import find_consensus
from ghost.analysis.consensus.prior import AnsweredPrior, with_votes
from ghost.analysis.consensus.tables import consensus_table
from ghost.analysis.examples import Examples
from ghost.analysis.prior import Prior
from ghost.analysis.verdicts import reach_verdicts
from ghost.api.check_labels import judge_arrays
from ghost.dataset.answers import NOBODY, Answers
from ghost.errors import GhostError


class CheckedAnswers(NamedTuple):
    images: pa.Table
    annotators: pa.Table


def check_answers(
    answers: Any = None,
    *,
    votes: Any = None,
    images: Any = None,
    annotators: Any = None,
    features: Any = None,
    probabilities: Any = None,
    together: Any = None,
) -> CheckedAnswers:
    """Find each image's consensus and each annotator's reliability.

    Args:
        answers: [images, annotators] of strings or integers, with None, NaN, '' or -1 for no
            answer. A table's columns name the annotators. With `images`, a flat list of answers.
        votes: In place of answers, [images, classes] counts. A table's columns name the classes.
        images: For each of a flat list of answers, its image's row in the features, from 0.
        annotators: For each of a flat list of answers, who gave it.
        features: [images, D], from a model that was not trained on these answers.
        probabilities: [images, classes], as for `check_labels`. Give these, features, or both.
        together: A patient, video or copy group for each image, or None. Each is held out as one.

    Returns:
        Two tables. `images` has the majority's `label` and its `verdict`, the `consensus` and its
        `chance`, the numbers of `answers` and of those `agreeing`, and `ask_again`, which is the
        image's place among those that need another answer. `annotators` has each `annotator`,
        their `answers` and their `reliability` between `low` and `high`, the least reliable first.
    """
    if (answers is None) == (votes is None):
        raise GhostError("give either answers or votes")
    if features is None and probabilities is None:
        raise GhostError("give features, held-out probabilities, or both")
    if images is None and annotators is not None:
        raise GhostError("annotators goes with images and a flat list of answers")
    if votes is not None:
        gathered, names = _from_votes(votes)
    elif images is None:
        gathered, names = _from_matrix(answers)
    else:
        gathered, names = _from_lists(answers, images, annotators)
    if len(names) < 2:
        raise GhostError(f"the answers must hold two classes or more, not {len(names)}")
    if len(silent := np.flatnonzero(gathered.totals == 0)):
        raise GhostError(
            f"{len(silent):,} images have no answer, first in row {silent[0]:,}; leave them out"
        )

    rows = gathered.images
    labels = gathered.majority(np.random.default_rng(0).integers(1 << 30, size=rows))
    groups = None if together is None else arrays.as_groups(together, "together", rows)
    examples = replace(Examples.plain(labels, len(names)), together=groups)
    beliefs = judge_arrays(examples, names, features, probabilities, examples.is_evidence)
    consensus = find_consensus(gathered, beliefs.candidates, beliefs.from_image)
    prior = AnsweredPrior.of(Prior(beliefs, examples), consensus, gathered)
    verdicts = with_votes(
        reach_verdicts(prior.beliefs, examples, prior.chances), examples, gathered
    )
    table = consensus_table(consensus, gathered, verdicts, labels, names)
    return CheckedAnswers(table, consensus.annotators)


def _columns(values: Any, name: str) -> tuple[np.ndarray, list[Any]]:
    """A matrix, and its columns' names or numbers."""
    if isinstance(values, pa.Table):
        return np.array([c.to_pylist() for c in values.columns], object).T, values.column_names
    is_plain = isinstance(values, list | tuple)  # NumPy would turn NaN among words into a word
    matrix = np.array(values, object) if is_plain else arrays.as_array(values, name)
    if matrix.ndim != 2:
        hint = "; a flat list needs images=" * (name == "answers")
        raise GhostError(f"{name} must have a row for each image, and all of one length{hint}")
    return matrix, list(getattr(values, "columns", range(matrix.shape[1])))


def _from_votes(votes: Any) -> tuple[Answers, pa.Array]:
    matrix, classes = _columns(votes, "votes")
    counts = arrays.as_matrix(matrix, "votes", len(matrix))
    if (counts < 0).any() or (np.mod(counts, 1) != 0).any():
        raise GhostError("votes must hold whole numbers; multiply shares by the number of people")
    image, label = np.nonzero(counts)
    entries = image, np.full(len(image), NOBODY), label, counts[image, label].astype(np.int64)
    return Answers(*entries, len(counts), [*map(str, classes)], []), pa.array(classes)


def _from_matrix(answers: Any) -> tuple[Answers, pa.Array]:
    matrix, people = _columns(answers, "answers")
    image, annotator = np.divmod(np.arange(matrix.size), max(len(people), 1))
    return _numbered(matrix.ravel(), image, annotator, len(matrix), [*map(str, people)])


def _from_lists(answers: Any, images: Any, annotators: Any) -> tuple[Answers, pa.Array]:
    labels = arrays.as_column(answers, "answers", gaps=True)
    image = arrays.as_column(images, "images", len(labels)).to_numpy(zero_copy_only=False)
    if (
        image.dtype.kind not in "iu"
        or not len(image)
        or not 0 <= image.min() <= image.max() < 2**31
    ):
        raise GhostError("images must hold the row of each answer's image in the features, from 0")
    annotator, people = np.full(len(image), NOBODY), []
    if annotators is not None:
        named = arrays.as_column(annotators, "annotators", len(labels)).dictionary_encode()
        annotator, people = named.indices.to_numpy(), [*map(str, named.dictionary.to_pylist())]
        if len(np.unique(np.stack([image, annotator]), axis=1).T) < len(image):
            raise GhostError("an annotator has several answers for one image; keep one of them")
    return _numbered(labels.to_pylist(), image, annotator, int(image.max()) + 1, people)


def _numbered(
    cells: Any, image: np.ndarray, annotator: np.ndarray, images: int, people: list[str]
) -> tuple[Answers, pa.Array]:
    labels = arrays.as_column(cells, "answers", gaps=True)
    is_given = pc.invert(pc.is_in(labels.cast(pa.string()).fill_null(""), pa.array(["", "-1"])))
    labels = arrays.as_labels(labels.filter(is_given))
    if pa.types.is_floating(labels.type):  # whole numbers with NaN among them
        labels = labels.cast(pa.int64())
    names = labels.unique().sort() if len(labels) else labels
    label = pc.index_in(labels, names).to_numpy()
    kept = np.flatnonzero(is_given.to_numpy(zero_copy_only=False))
    order = np.argsort(image[kept], kind="stable")
    entries = image[kept][order], annotator[kept][order], label[order], np.ones(len(kept))
    classes = [*map(str, names.to_pylist())]
    image, annotator, label, weight = (entry.astype(np.int64) for entry in entries)
    return Answers(image, annotator, label, weight, images, classes, people), names
