"""What a command costs, start-up and worker processes included."""

import subprocess
import sys
from collections.abc import Mapping
from time import perf_counter

from ghost.errors import GhostError

# A fresh, small parent for each command: a child's peak memory starts at its parent's.
MEASURE = (
    "import resource, subprocess, sys; "
    "code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss); sys.exit(code)"
)


def cost_of(
    module: str, *arguments: object, environment: Mapping[str, str] | None = None
) -> dict[str, float]:
    """`peak_mb` is that of its largest process."""
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    start = perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *command], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise GhostError(f"{' '.join(command[3:])} failed: {done.stderr.strip()}")
    cpu_seconds, peak_kib = map(float, done.stdout.split())
    seconds = perf_counter() - start
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": peak_kib * 1024 / 1e6}
