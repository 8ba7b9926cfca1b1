"""cleanlab's ObjectLab on our head's held-out boxes, in each of many settings."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from cleanlab.object_detection import rank

from ghost.dataset.detections import Detections
from ghost.dense.boxes.annotations import BoxAnnotations

ALPHAS = 0.5, rank.ALPHA, 1.0
KEPT_FOR_A_BOX = 0.25, 0.5, 0.75, 1, 1.5, 2, 3  # thresholds, as so many predictions for each box


class ObjectLab:
    """Its scores are low for a suspect, and NaN for a prediction that it does not rate."""

    def __init__(self, annotations: BoxAnnotations, predicted: Detections) -> None:
        scores, counts = (
            np.sort(predicted.scores)[::-1],
            np.array(KEPT_FOR_A_BOX) * len(annotations.boxes),
        )
        self.thresholds = scores[counts.astype(int).clip(max=len(scores) - 1)].tolist()
        predicted = predicted[predicted.scores >= self.thresholds[-1]]
        self.predicted = predicted[np.lexsort((predicted.labels, predicted.images))]
        labels, predictions = [], []
        for image, size in enumerate(np.tile(annotations.sizes, 2)):
            given, found = annotations.boxes.on(image), self.predicted.on(image)
            labels.append({"bboxes": given.corners * size, "labels": given.labels})
            rows = np.column_stack([found.corners * size, found.scores])
            # An empty class more, since it takes a list of exactly three for another format.
            classes = range(max(len(annotations.classes), 4))
            predictions.append([rows[found.labels == label] for label in classes])
        self.inputs = rank._get_valid_inputs_for_compute_scores(rank.ALPHA, labels, predictions)

    def overlooked(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each setting, and its score for each of `predicted`."""
        for (words, inputs), threshold in product(self._variants(), self.thresholds):
            scores = rank.compute_overlooked_box_scores(
                auxiliary_inputs=inputs, high_probability_threshold=threshold
            )
            yield f"{words}, threshold {threshold:.2f}", np.concatenate(scores)

    def badly_located(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each setting, and its score for each given box."""
        for (words, inputs), threshold in product(self._variants(), self.thresholds):
            scores = rank.compute_badloc_box_scores(
                auxiliary_inputs=inputs, low_probability_threshold=threshold
            )
            yield f"{words}, threshold {threshold:.2f}", np.concatenate(scores)

    def _variants(self) -> Iterator[tuple[str, list[Any]]]:
        for alpha, has_classes in product(ALPHAS, (True, False)):
            inputs = [_varied(image, alpha, has_classes) for image in self.inputs]
            yield f"alpha {alpha}" + ", all as one class" * (not has_classes), inputs


def _varied(inputs: Any, alpha: float, has_classes: bool) -> dict[str, Any]:
    """Its similarity is linear in alpha, so the slow matrices are made only once."""
    overlaps = inputs["iou_matrix"]
    nearness = (inputs["similarity_matrix"] - rank.ALPHA * overlaps) / (1 - rank.ALPHA)
    labels = {name: inputs[name] * has_classes for name in ("pred_labels", "lab_labels")}
    similarity = {"similarity_matrix": alpha * overlaps + (1 - alpha) * nearness}
    # Its own can be so small that all confidences round to one score.
    least = {"min_possible_similarity": max(inputs["min_possible_similarity"], 1e-12)}
    return inputs | labels | similarity | least
