"""`ghost.audit`: one source, one result folder, and the steps between them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa

from ghost import steps
from ghost.api.keywords import SettingKeywords, described_settings
from ghost.decisions.given import given_decisions
from ghost.features.vectors import save_vectors
from ghost.files.arrow import read_arrow
from ghost.files.cache import caching_in
from ghost.formats.memory import save_source
from ghost.formats.source import find_source
from ghost.log import log, quietly
from ghost.presentation.terminal import summary
from ghost.results import layout
from ghost.results.plan import ENSEMBLE, JUDGING
from ghost.results.store import Store
from ghost.settings import Request, Settings, validated
from ghost.steps.caching import shared_root
from ghost.steps.card_search import searching_on
from ghost.steps.folder import claimed
from ghost.steps.pool import Training
from ghost.steps.propose import heads_of
from ghost.workflow.profile import Cluster
from ghost.workflow.run import run_workflow
from ghost.workflow.settings import read_config


def run_steps(folder: Path, request: Request) -> None:
    """A whole audit on this machine. Each step does nothing if its result is current."""

    def update(*wanted: steps.Step) -> None:
        for step in wanted:
            step.update(folder, request)

    update(steps.DECODE)
    if request.decisions and not steps.is_up_to_date(steps.JUDGE, folder, request):
        given_decisions(Store.open(folder), request.decisions)  # refuse before the long work
    if request.predictions and not steps.is_up_to_date(steps.PROPOSE, folder, request):
        heads_of(Store.open(folder), request.predictions)  # and so for these
    update(steps.PLAN)
    with Training.started(folder, request) as training:
        update(steps.PREPARE, steps.TWINS)
        with training.running(JUDGING):
            update(steps.NEIGHBOURS, steps.FLAWS)
        update(steps.NAMES, steps.PROPOSE)
        training.begin(ENSEMBLE)
        update(steps.EVIDENCE, steps.JUDGE)
        if training.missing(ENSEMBLE):
            with quietly(True):  # its remarks are made once, at the end
                update(steps.CONCLUDE, steps.PAGE)
            log.info(f"The verdicts are ready to review in {folder / layout.PAGE}")
            coming = "the self-check and " * request.self_check + "the sanity matrix"
            log.info(f"Reload it later for {coming}.")
        if request.self_check:
            update(steps.SELF_CHECK)
        with training.running(ENSEMBLE):
            update(steps.FIGURES["twins"])
    update(steps.AGGREGATE, steps.CONCLUDE, steps.PAGE, *steps.FIGURES.values())


def audit(
    source: Any,
    out: str | os.PathLike[str],
    *,
    cores: int | None = None,
    profile: str | None = None,
    account: str | None = None,
    partition: str | None = None,
    gpu_partition: str | None = None,
    snakemake_args: Sequence[str] = (),
    quiet: bool = False,
    **settings: Unpack[SettingKeywords],
) -> pa.Table:
    """Find what is wrong with a data set, and write the findings and the review page to `out`.

    Work that an earlier call with the same `out` finished is not done again.

    Args:
        source: A path or a built-in name, a pandas DataFrame, a pyarrow Table, a Hugging Face
            Dataset or DatasetDict, or a torch Dataset of (image, label). It is never written to.
        out: The folder for the results.
        cores: How many to use on this machine. By default, all.
        profile: Run through Snakemake with this profile: local-gpu, slurm, slurm-gpu, generic,
            or a profile's folder.
        account: Your Slurm account.
        partition: The Slurm partition.
        gpu_partition: The partition for GPU jobs.
        snakemake_args: More arguments for Snakemake.
        quiet: Print only warnings.
        **settings: The config's keys. `features` and `probabilities` may also be arrays.

    Returns:
        The audit table, in the source's order. It is empty if `snakemake_args` stop the workflow
        short of the verdicts.

    Raises:
        GhostError: If the source or a setting cannot be used. The message names the cause.
    """
    folder = Path(out).expanduser().absolute()
    options = Cluster(profile, account, partition, gpu_partition).load()
    config = options.pop("config", {}) | {k: v for k, v in settings.items() if v is not None}
    in_memory = {
        name: config.pop(name)
        for name in ("features", "probabilities")
        if not isinstance(config.get(name), str | os.PathLike | None)
    }
    checked = read_config(config).model_dump(include=set(Settings.model_fields))
    request = validated(Request, checked | ({} if cores is None else {"cores": cores})).located()
    is_named = isinstance(source, str | os.PathLike)
    found = find_source(os.fspath(source), steps.read_options(request)) if is_named else None

    inputs = [request.features, request.probabilities, request.descriptions, request.predictions]
    inputs += request.decisions or ()
    with quietly(quiet), claimed(folder, found, inputs):
        saved_inputs = folder / layout.GIVEN
        paths = {
            name: str(save_vectors(value, name, saved_inputs)) for name, value in in_memory.items()
        }
        paths["source"] = found.location if found else str(save_source(source, saved_inputs))
        request = request.model_copy(update=paths)
        if profile or snakemake_args:
            run_workflow(folder, request, options, cores, snakemake_args)
            if not steps.is_up_to_date(steps.CONCLUDE, folder, request):
                log.info(
                    f"Stopped before the verdicts, as asked. The results so far are in {folder}"
                )
                return pa.table({})
        else:
            with searching_on(request.device), caching_in(shared_root(request.cache)):
                run_steps(folder, request)
        log.info(summary(folder, is_whole=True))
        if not request.decisions and (saved := folder / layout.DECISIONS_CSV).exists():
            log.info(f"To learn from the decisions so far, add --decisions {saved}")
        return read_arrow(folder / layout.AUDIT)[0]


audit.__doc__ = f"{audit.__doc__}{described_settings()}"
