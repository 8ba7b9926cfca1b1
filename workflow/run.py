"""Running Snakemake in a result folder, and showing only what the jobs have to say."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.files.atomic import write_text
from ghost.log import log
from ghost.results import layout
from ghost.settings import Request
from ghost.workflow.profile import with_resources

SNAKEFILE = Path(__file__).parent.parent / "Snakefile"
ERROR = "Error: "
SECONDS_TO_STOP = 30


def run_workflow(
    folder: Path,
    request: Request,
    profile: dict[str, Any],
    cores: int | None,
    arguments: Sequence[str],
) -> None:
    """An audit as Snakemake's jobs. `cores` is what the user asked for, if anything."""
    if sys.platform == "win32":
        raise GhostError(
            "profiles and Snakemake's options need Linux or macOS; on Windows, use WSL"
        )
    profile, arguments = with_resources(profile, arguments)
    on_cluster = profile.get("executor", "local") != "local"
    if cores or not on_cluster:
        profile = profile | {
            "max-threads" if on_cluster else "cores": cores or profile.get("cores", "all")
        }
    config = request.model_dump(exclude={"source", "cores"}) | {"audit_here": request.source}
    write_text(folder / layout.CONFIG, json.dumps(config, indent=1))
    write_text(folder / layout.PROFILE, json.dumps(profile, indent=1))
    fixed = ["--configfile", str(layout.CONFIG), "--profile", str(layout.PROFILE.parent)]
    run_snakemake(folder, [*fixed, *arguments], on_cluster)


def run_snakemake(folder: Path, arguments: Sequence[str], on_cluster: bool) -> None:
    log_file = folder / layout.LOGS / "snakemake.log"
    command = [
        sys.executable,
        "-P",
        "-m",
        "ghost.workflow.exit_with_parent",
        "--snakefile",
        str(SNAKEFILE),
    ]
    # The launcher's own lock ends with its process, so nothing is ever left to unlock.
    command += ["--nolock", "--rerun-incomplete", "--scheduler", "greedy", *arguments]
    log_file.parent.mkdir(exist_ok=True)
    errors, environment = [], dict(os.environ)
    if data := environment.get("GHOST_DATA"):
        environment["GHOST_DATA"] = str(Path(data).expanduser().absolute())
    with (
        log_file.open("wb") as chatter,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=chatter,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        started = log_file.stat().st_mtime_ns
        assert process.stdout is not None
        if on_cluster:
            log.info(f"Jobs go to the cluster; follow them in {log_file}")
        try:
            for line in process.stdout:
                if line.startswith(ERROR):
                    errors.append(line)
                else:
                    log.info(line.rstrip("\n"))
            process.wait()
        except KeyboardInterrupt:
            # Snakemake cancels its cluster jobs on this signal.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGINT)
                process.wait(SECONDS_TO_STOP)
            raise
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise GhostError(_cause(errors, log_file, started))


def _cause(errors: list[str], log_file: Path, started: int) -> str:
    job_logs = [
        f
        for f in log_file.parent.glob("*.log")
        if f != log_file and f.stat().st_mtime_ns >= started
    ]
    for line in errors or _lines(job_logs):
        if line.startswith(ERROR):
            return line.removeprefix(ERROR).strip()
    if not os.statvfs(log_file).f_bavail:
        return f"the disk of {log_file.parent.parent} is full; make room and run the command again"
    lines = _lines([log_file])
    failed = [line.strip(" :") for line in lines if line.startswith("Error in rule")]
    reason = failed[0] if failed else " ".join(" ".join(lines[-3:]).split())
    return f"the workflow stopped ({reason}); see {log_file}. The same command picks up from here."


def _lines(files: Iterable[Path]) -> list[str]:
    return [line for file in files for line in file.read_text(errors="replace").splitlines()]
