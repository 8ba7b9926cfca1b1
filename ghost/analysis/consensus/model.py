"""A model of how people answer, fitted by expectation-maximisation.

An image has a true class. It may also have a look-alike class, which some share of all people see
in it, so that their errors go together. A person then reports the class that they see through a
confusion matrix of their own, as in Dawid and Skene (1979). The judges' chances are the prior of
both classes. Arrays have the images or the answers on their last axis.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ghost.dataset.answers import Answers
from ghost.files.matrix import blocks

CONTENDERS = 5  # classes weighed for each image
MISLED_SHARES = np.array([0.15, 0.3, 0.45], np.float32)  # of people, who see the look-alike
LEAST_CHANCE = 1e-5  # the judges rule out no class
MOST_ROUNDS, SETTLED = 30, 0.002  # it stops once the error rate changes by this share of itself
IMAGES_AT_ONCE = 2048
FIRST_SLIPS = 0.1
# A few answers cannot show how far people's errors go together, and the likeliest value makes the
# chances too sure. So look-alikes explain at least this share of the errors, up to a usual level.
SHARED_ERRORS, USUAL_MISLEADING = 0.5, 0.25
CAREFUL_SHARE = 0.25
# How many answers each prior is worth.
SLIPS_PRIOR, CLASS_PRIOR, CONFUSION_PRIOR = 10, 30, 20


@dataclass(frozen=True)
class Crowd:
    """The answers, laid out beside the judges' chances."""

    answers: Answers
    contenders: np.ndarray  # [C, images] classes
    log_chances: np.ndarray  # [C, images], from the image alone
    all_log_chances: np.ndarray  # [classes on the judges' shortlist, images]

    @classmethod
    def of(cls, answers: Answers, candidates: np.ndarray, from_image: np.ndarray) -> "Crowd":
        """The contenders are the label, then the classes with votes, and then the likeliest."""
        log_chances, tally = np.log(from_image.clip(min=LEAST_CHANCE)), answers.tally
        size = min(CONTENDERS, candidates.shape[1])
        voted, top = np.full((answers.images, size), -1), tally.place < size
        voted[tally.image[top], tally.place[top]] = tally.label[top]
        likeliest = np.take_along_axis(candidates, np.argsort(-log_chances, axis=1)[:, :size], 1)
        listed = np.hstack([candidates[:, :1], voted, likeliest])
        is_spare = np.tril(listed[:, :, None] == listed[:, None], -1).any(axis=2) | (listed < 0)
        contenders = np.take_along_axis(listed, np.argsort(is_spare, 1, stable=True)[:, :size], 1).T
        lowest = log_chances.min(axis=1, keepdims=True)  # for a class that the judges passed over
        by_contender = [
            np.where(candidates == c[:, None], log_chances, lowest).max(1) for c in contenders
        ]
        return cls(answers, contenders, np.array(by_contender), np.ascontiguousarray(log_chances.T))

    @cached_property
    def seen(self) -> np.ndarray:
        """[C, answers]: the classes that the person may have seen."""
        return self.contenders[:, self.answers.image]

    @cached_property
    def agrees(self) -> np.ndarray:
        return self.seen == self.answers.label

    @cached_property
    def person(self) -> np.ndarray:
        """From 0, which stands for all who are not named."""
        return self.answers.annotator + 1

    @cached_property
    def cells(self) -> dict[str, np.ndarray]:
        """For each of `seen`, a number for its cell in each table of counts."""
        classes, label = len(self.answers.classes), self.answers.label
        rows = self.person * classes + self.seen
        keys = {"pair": self.seen * classes + label, "row": rows, "entry": rows * classes + label}
        return {name: np.unique(key, return_inverse=True)[1] for name, key in keys.items()}

    def parts(self) -> Iterator[tuple[slice, slice]]:
        """Some images at a time, and their answers."""
        for images in blocks(self.answers.images, IMAGES_AT_ONCE):
            yield images, slice(*np.searchsorted(self.answers.image, [images.start, images.stop]))


@dataclass(frozen=True)
class AnswerModel:
    reports: np.ndarray  # [C, answers]: the chance of the answer, had the person seen that class
    misleading: np.ndarray  # the share of images with no look-alike, and with each MISLED_SHARES
    trust: float  # the power of the judges' chances in the prior of the true class


@dataclass(frozen=True)
class Posterior:
    truth: np.ndarray  # [C, images]
    sights: np.ndarray  # [C, C, images]: that the first is true, and a new person sees the second
    misleading: np.ndarray  # as in AnswerModel
    saw: np.ndarray  # [C, answers]: the chance that the person saw each class


def fit_answers(crowd: Crowd, shared_errors: float = SHARED_ERRORS) -> Posterior:
    """What the likeliest model says. With `shared_errors` 0, it starts from independent people."""
    others, levels = len(crowd.answers.classes) - 1, len(MISLED_SHARES)
    reports = np.where(crowd.agrees, 1 - FIRST_SLIPS, FIRST_SLIPS / others).astype(np.float32)
    model = AnswerModel(reports, _misleading(np.zeros(levels), shared_errors * FIRST_SLIPS), 1)
    errors = FIRST_SLIPS
    for _ in range(MOST_ROUNDS):
        found, before = infer(model, crowd), errors
        errors = _error_rate(crowd, found)
        model = AnswerModel(
            _reports(crowd, found.saw),
            _misleading(found.misleading[1:], shared_errors * errors),
            _better_trust(model.trust, crowd, found.truth),
        )
        if abs(errors - before) <= SETTLED * errors:
            break
    return infer(model, crowd)


def infer(model: AnswerModel, crowd: Crowd) -> Posterior:
    """Bayes' rule over each image's true class, look-alike and share of people misled."""
    size, shares = len(crowd.contenders), np.append(0, MISLED_SHARES)
    first, second = np.nonzero(~np.eye(size, dtype=bool))
    true = np.concatenate([np.arange(size), np.tile(first, len(MISLED_SHARES))])
    other = np.concatenate([np.arange(size), np.tile(second, len(MISLED_SHARES))])
    level = np.repeat(np.arange(len(shares)), [size, *[len(first)] * len(MISLED_SHARES)])
    is_true, is_other = (np.eye(size, dtype=np.float32)[each] for each in (true, other))
    sees = (is_true + shares[level, None] * (is_other - is_true)).astype(np.float32)  # [states, C]

    truth = np.empty(crowd.contenders.shape)
    sights = np.empty((size, *crowd.contenders.shape), np.float32)
    saw, by_state = np.empty_like(model.reports), np.zeros(len(true))
    for images, entries in crowd.parts():
        from_image, reports = crowd.log_chances[:, images], model.reports[:, entries]
        rest = np.log((1 - np.exp(from_image)).clip(min=LEAST_CHANCE))
        logits = model.trust * from_image[true] + np.log(model.misleading)[level, None]
        logits[size:] += (from_image[other[size:]] - rest[true[size:]]).clip(max=0)
        of_answer, image = sees @ reports, crowd.answers.image[entries] - images.start
        counts = crowd.answers.count[entries].astype(np.float32), (np.arange(len(image)), image)
        logits += np.log(of_answer) @ sparse.csr_array(
            counts, shape=(len(image), from_image.shape[1])
        )
        states = np.exp((logits - logits.max(axis=0)).clip(min=-60)).astype(np.float32)
        states /= states.sum(axis=0)
        truth[:, images] = is_true.T @ states
        sights[..., images] = np.tensordot(is_true.T[:, None] * sees.T, states, 1)
        saw[:, entries] = reports * (sees.T @ (states[:, image] / of_answer))
        by_state += states.sum(axis=1)
    return Posterior(truth, sights, np.bincount(level, by_state) / len(truth.T), saw)


def _error_rate(crowd: Crowd, found: Posterior) -> float:
    """That of the more careful people, since a look-alike misleads them as much as the others."""
    count = crowd.answers.count
    answer_counts = np.bincount(crowd.person, count)
    wrong = np.bincount(crowd.person, count * (1 - chances_right(crowd, found)))
    rates = (wrong + SLIPS_PRIOR * wrong.sum() / answer_counts.sum()) / (
        answer_counts + SLIPS_PRIOR
    )
    return float(np.quantile(rates, CAREFUL_SHARE, method="inverted_cdf", weights=answer_counts))


def _misleading(shares: np.ndarray, shared_rate: float) -> np.ndarray:
    """The shares of the images, raised so that look-alikes mislead this share of all answers."""
    least = min(shared_rate / MISLED_SHARES.mean(), USUAL_MISLEADING)
    shares = shares.clip(min=max(least / len(shares), 1e-4))
    return np.append(max(1 - shares.sum(), 1e-4), shares)


def chances_right(crowd: Crowd, found: Posterior) -> np.ndarray:
    """For each answer, the chance that it names the true class."""
    return (found.truth[:, crowd.answers.image] * crowd.agrees).sum(axis=0).clip(0, 1)


def _reports(crowd: Crowd, saw: np.ndarray) -> np.ndarray:
    """Each person's confusion matrix, drawn towards the crowd's at their own rate of slips.

    An answer is left out of the counts that it is judged by, or it would vouch for itself.
    """
    counted, slipped = saw * crowd.answers.count, ~crowd.agrees
    others = len(crowd.answers.classes) - 1

    def total(cells: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        sums = np.bincount(cells.ravel(), (counted * where).ravel())[cells]
        return (sums - saw * where).clip(min=0)

    overall = ((counted * slipped).sum() + 1) / (counted.sum() + 2)
    slips = (saw * slipped).sum(axis=0)
    slips = np.bincount(crowd.person, slips * crowd.answers.count)[crowd.person] - slips
    other_answers = np.bincount(crowd.person, crowd.answers.count)[crowd.person] - 1
    of_person = (slips + SLIPS_PRIOR * overall) / (other_answers + SLIPS_PRIOR)
    of_class = total(crowd.seen, slipped)
    share = (total(crowd.cells["pair"]) + CONFUSION_PRIOR / others) / (of_class + CONFUSION_PRIOR)
    of_class = (of_class + CLASS_PRIOR * overall) / (total(crowd.seen) + CLASS_PRIOR)
    odds = _odds(of_person) * _odds(of_class) / _odds(overall)
    usual = np.where(slipped, odds * share, 1) / (1 + odds)
    class_counts = total(crowd.cells["entry"]) + CLASS_PRIOR * usual
    return (class_counts / (total(crowd.cells["row"]) + CLASS_PRIOR)).astype(np.float32)


def _odds(chance: np.ndarray) -> np.ndarray:
    return chance / (1 - chance)


def _better_trust(trust: float, crowd: Crowd, truth: np.ndarray) -> float:
    """A step of Newton's method, under a prior that holds it near 1 in a small set."""
    logs = crowd.all_log_chances
    chances = np.exp(np.float32(trust) * logs)
    chances /= chances.sum(axis=0)
    mean = (chances * logs).sum(axis=0)
    slope = (truth * crowd.log_chances).sum() - mean.sum() - 10 * (trust - 1)
    return float(np.clip(trust + slope / ((chances * (logs - mean) ** 2).sum() + 10), 0.1, 3))
