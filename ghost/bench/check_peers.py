"""cleanvision and Datalab on a faulty set. Each is tuned on the truth, in its own favour."""

from itertools import product
from typing import Any

import numpy as np
from cleanlab import Datalab
from cleanvision import Imagelab

from ghost.bench.check_scores import Row, copy_scores, f1_of, flaw_scores, stranger_scores
from ghost.bench.faulty_set import UNTOUCHED, FaultySet
from ghost.dataset.components import joined

HASHES = tuple(product(("phash", "dhash", "whash"), (4, 8)))
RADII = (0.05, 0.13, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)  # as shares of the median nearest distance
OUTLIER_NEIGHBOURS = (10, 20, 40, 80)
METRICS = ("cosine", "euclidean")
ISSUES = {"blurry": "blurry", "dark": "dark", "blank": "low_information"}
FALSE_ALARMS = 0.02


def _best(tried: dict[str, Row]) -> Row:
    name = max(tried, key=lambda key: f1_of(tried[key]))
    return tried[name] | {"copies_tuned": name}


def _groups(rows: int, sets: list[list[int]]) -> np.ndarray:
    pairs = [(members[0], other) for members in sets for other in members[1:]]
    return joined(rows, np.array(pairs, int).reshape(-1, 2))


def cleanvision(planted: FaultySet, with_flaws: bool) -> Row:
    def run(issues: dict[str, Any]) -> Imagelab:
        lab = Imagelab(filepaths=planted.paths, verbose=False)
        lab.find_issues(issues, n_jobs=1, verbose=False)
        return lab

    rows, tried = {path: row for row, path in enumerate(planted.paths)}, {}
    for kind, size in HASHES:
        info = run({"near_duplicates": {"hash_type": kind, "hash_size": size}}).info
        sets = [*info["near_duplicates"]["sets"], *info["exact_duplicates"]["sets"]]
        groups = _groups(len(rows), [[rows[path] for path in paths] for paths in sets])
        tried[f"{kind} {size}"] = copy_scores(planted, groups)
    if not with_flaws:
        return _best(tried)
    issues = run({name: {} for name in ISSUES.values()}).issues.loc[planted.paths]
    scores = {flaw: issues[f"{name}_score"].to_numpy() for flaw, name in ISSUES.items()}
    return _best(tried) | flaw_scores(
        planted, {k: _tuned(planted, k, s) for k, s in scores.items()}
    )


def _tuned(planted: FaultySet, flaw: str, scores: np.ndarray) -> np.ndarray:
    """The lowest bar that finds all, if the false alarms allow it. Each flaw may use them all."""
    allowed = np.quantile(scores[planted.kinds == UNTOUCHED], FALSE_ALARMS)
    reached = scores[(planted.kinds == flaw) & (scores < allowed)]
    return scores <= reached.max(initial=-np.inf)


def datalab(planted: FaultySet, inputs: dict[str, np.ndarray], with_strangers: bool) -> Row:
    def run(features: np.ndarray, issue: str, **options: Any) -> Any:
        lab = Datalab(
            {"label": planted.table["label"].to_pylist()}, label_name="label", verbosity=0
        )
        lab.find_issues(features=features, issue_types={issue: options})
        return lab.get_issues(issue)

    copies, strangers = {}, {}
    for (name, features), metric in product(inputs.items(), METRICS):
        for radius in RADII:
            found = run(features, "near_duplicate", metric=metric, threshold=radius)
            sets = [[row, *others] for row, others in enumerate(found["near_duplicate_sets"])]
            copies[f"{name}, {metric}, {radius}"] = copy_scores(planted, _groups(len(sets), sets))
        for k in OUTLIER_NEIGHBOURS if with_strangers else ():
            ranking = -run(features, "outlier", metric=metric, k=k)["outlier_score"].to_numpy()
            strangers[f"{name}, {metric}, k={k}"] = stranger_scores(planted, ranking)["stranger_ap"]
    if not with_strangers:
        return _best(copies)
    best = max(strangers, key=strangers.__getitem__)
    usual = -run(next(iter(inputs.values())), "outlier")["outlier_score"].to_numpy()
    return _best(copies) | {
        "stranger_ap": strangers[best],
        "strangers_tuned": best,
        "stranger_ap_by_default": stranger_scores(planted, usual)["stranger_ap"],
    }
