"""What several judges say of each image's likeliest classes, none having seen its label."""

from dataclasses import dataclass, replace

import numpy as np

CANDIDATES = 16
VOTE_FLOOR = 0.03


@dataclass(frozen=True)
class Evidence:
    candidates: np.ndarray  # [rows, C] classes; the given label is the first
    signals: np.ndarray  # [rows, C, S]; greater speaks for the class
    judges: tuple[str, ...]  # who gave each of the S signals
    clarity: np.ndarray  # [rows]: the lead of the best class over the second
    misfit: np.ndarray  # [rows]: how badly the best class fits, by the kinder of two judges
    distinct: np.ndarray | None = None  # rows that repeat no earlier image and label; None for all

    def only(self, judges: set[str]) -> "Evidence":
        kept = [i for i, judge in enumerate(self.judges) if judge in judges]
        names = tuple(self.judges[i] for i in kept)
        return replace(self, signals=self.signals[..., kept], judges=names)


def shortlist(
    labels: np.ndarray,
    strict: np.ndarray,
    ghost: np.ndarray,
    neighbours: np.ndarray,
    ridges: list[np.ndarray],
    linear: np.ndarray,
) -> Evidence:
    """Keep the label and its closest rivals out of [rows, classes] distances and votes."""
    overall = ridges[0] + neighbours - strict
    second, best = np.partition(overall, -2, axis=1)[:, -2:].T
    overall[np.arange(len(labels)), labels] = np.inf
    kept = np.argpartition(-overall, min(CANDIDATES, overall.shape[1]) - 1, axis=1)[:, :CANDIDATES]
    ranking = np.argsort(-np.take_along_axis(overall, kept, 1), axis=1, kind="stable")
    candidates = np.take_along_axis(kept, ranking, 1)

    signals = [("strict", -np.take_along_axis(strict, candidates, 1))]
    signals.append(("ghost", -np.take_along_axis(ghost, candidates, 1)))
    signals.append(("linear", np.take_along_axis(linear, candidates, 1).clip(min=-1000)))
    for judge, votes in (("neighbours", neighbours), *(("ridge", ridge) for ridge in ridges)):
        share = np.take_along_axis(votes, candidates, 1)
        signals += [(judge, share), (judge, np.log(share.clip(min=0) + VOTE_FLOOR))]
    misfit = np.minimum(strict.min(axis=1), 1 - ridges[0].max(axis=1))
    judges, values = zip(*signals, strict=True)
    stacked = np.stack(values, axis=-1).astype(np.float16)
    return Evidence(candidates.astype(np.int32), stacked, judges, best - second, misfit)


def joined(parts: list[Evidence]) -> Evidence:
    names = ("candidates", "signals", "clarity", "misfit")
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Evidence(judges=parts[0].judges, **arrays)
