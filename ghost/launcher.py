"""`ghost.audit`: the whole workflow, for one source and one result folder."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from ghost.data.sources import Source, find_source
from ghost.errors import GhostError
from ghost.files import layout
from ghost.files.arrow import DamagedFile, read_arrow
from ghost.files.atomic import PARTIAL, write_text
from ghost.stages.summary import summary
from ghost.training.recipe import SCRATCH_NETWORKS
from ghost.workflow.profile import Cluster
from ghost.workflow.run import run_snakemake
from ghost.workflow.settings import audits_in, with_defaults

LOCK = layout.LOCKS / "audit.lock"


def audit(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    cores: int | None = None,
    profile: str | None = None,
    account: str | None = None,
    partition: str | None = None,
    gpu_partition: str | None = None,
    snakemake_args: Sequence[str] = (),
    **settings: Any,
) -> pa.Table:
    """Audit `source` into the folder `out`, and return the audit table in the source's order.

    `settings` are the config's keys, such as `seeds`, `backbone` or `label_column`. Work that an
    earlier call finished is not done again.
    """
    found, folder = find_source(os.fspath(source)), Path(out).expanduser().absolute()
    if cores is not None and cores < 1:
        raise GhostError("cores must be at least 1")
    options = Cluster(profile, account, partition, gpu_partition).load()
    config = options.pop("config", {}) | _absolute(settings) | {"audit_here": found.location}
    audits_in(with_defaults(config))
    _refuse_to_write_over(found, folder, config.get("features"))
    on_cluster = options.get("executor", "local") != "local"
    if cores or not on_cluster:
        options["max-threads" if on_cluster else "cores"] = cores or options.get("cores", "all")

    with _sole_use_of(folder):
        _clear_wreckage(folder)
        write_text(folder / layout.CONFIG, json.dumps(config, indent=1))
        write_text(folder / layout.PROFILE, json.dumps(options, indent=1))
        arguments = ["--configfile", str(layout.CONFIG), "--profile", str(layout.PROFILE.parent)]
        if not any(folder.glob(".snakemake/metadata/*")):
            # With no record of the last settings, Snakemake would take old results for current.
            arguments.append("--forceall")
        run_snakemake(folder, [*arguments, *snakemake_args], on_cluster)
        table = read_arrow(folder / layout.AUDIT)[0]
        print(summary(folder, is_whole=True))
    return table


def _absolute(settings: dict[str, Any]) -> dict[str, Any]:
    """Jobs run in the result folder, where a relative path means something else."""
    given = {key: value for key, value in settings.items() if value is not None}
    if "features" in given:
        if not isinstance(given["features"], str | os.PathLike):
            raise GhostError("features must be the path of a .npy file: save them with numpy.save")
        given["features"] = str(Path(given["features"]).expanduser().absolute())
    backbone = str(given.get("backbone", "auto"))
    if backbone not in ("auto", *SCRATCH_NETWORKS) and Path(backbone).is_dir():
        given["backbone"] = str(Path(backbone).absolute())
    return given


def _refuse_to_write_over(source: Source, folder: Path, features: str | None) -> None:
    source.refuse_inside(folder)
    if folder.exists() and not folder.is_dir():
        raise GhostError(f"{folder} is a file; --out names a folder")
    ours = [
        folder.resolve() / name for name in (*layout.RESULTS, layout.WORK, layout.RUNS, layout.LOGS)
    ]
    location = None if source.form == "builtin" else source.location
    for given in filter(None, (location, features)):
        if any(map(Path(given).resolve().is_relative_to, ours)):
            raise GhostError(f"the results would overwrite {given}; choose an --out elsewhere")
    is_ours = any(
        (folder / mark).exists()
        for mark in (layout.AUDIT, layout.INDEX, layout.FETCHED, layout.CONFIG, layout.LOCKS)
    )
    if not is_ours and (taken := [path.name for path in ours if path.exists()]):
        raise GhostError(
            f"{folder} is not an audit's folder, but has its own {', '.join(taken)}; "
            "choose an --out elsewhere"
        )


def _clear_wreckage(folder: Path) -> None:
    """Remove what an accident left, so that Snakemake makes it again."""
    for result in (folder / layout.INDEX, folder / layout.AUDIT):
        try:
            read_arrow(result)  # refuses a newer format
        except DamagedFile:
            result.unlink(missing_ok=True)
    for place in ("", f"{layout.WORK}/**/", f"{layout.RUNS}/*/"):
        for leftover in folder.glob(f"{place}{PARTIAL}*"):
            leftover.unlink()


@contextmanager
def _sole_use_of(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise GhostError(
            f"another audit is running in {folder}; wait for it, or choose another --out"
        ) from None
    try:
        yield
    finally:
        lock.release()
