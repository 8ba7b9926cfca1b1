"""How many of an audit's labels are wrong, in the light of some decisions."""

from typing import Any

import numpy as np

from ghost.analysis.estimates import Assessment
from ghost.analysis.examples import DROPPED, UNDECIDED
from ghost.analysis.prior import Prior
from ghost.results import layout
from ghost.results.answers import with_answers
from ghost.results.inherited_checks import inherited_checks
from ghost.results.judgements import beliefs_in
from ghost.results.migrate import require_step_records
from ghost.results.plan import Plan
from ghost.results.readers import Outcomes, read_result
from ghost.results.rows import examples_of, split_names
from ghost.results.store import Store
from ghost.results.tags import assess_tags


def assess(store: Store, decided: Outcomes) -> Assessment:
    """In the store's order. Decisions on images with no label are passed over."""
    require_step_records(store.folder)
    if store.has_tags:
        return assess_tags(store, decided)
    beliefs = beliefs_in(read_result(store, layout.BELIEFS)[0])
    prior = Prior(beliefs, examples_of(store, Plan.read(store.folder).evidence))
    prior = with_answers(prior, store)
    outcomes, numbers = np.full(len(store), UNDECIDED), {n: k for k, n in enumerate(store.classes)}
    for row, label in decided.items():  # where both of two labels are right, its own stands
        if row < len(store):
            outcomes[row] = DROPPED if label is None else numbers.get(label, store.labels[row])
    # A corrected set has another id, so the labels that came verified with it are no sample of it.
    strata = prior.strata(seed=int(store.audit_id, 16))
    return Assessment(prior, outcomes, strata, inherited_checks(store))


def error_estimates(store: Store, decided: Outcomes) -> dict[str, Any]:
    """The estimates of summary.json, for the whole set and under `splits` and `classes`."""
    return estimates_of(store, assess(store, decided))


def estimates_of(store: Store, assessment: Assessment) -> dict[str, Any]:
    splits = {name: assessment.of_splits([i]) for i, name in enumerate(split_names(store))}
    classes = zip(store.classes, assessment.of_classes(), strict=True)
    return assessment.of_splits().as_summary() | {
        "splits": {name: estimate.as_summary() for name, estimate in splits.items()},
        "classes": {name: estimate.as_summary() for name, estimate in classes},
    }
