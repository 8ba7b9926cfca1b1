"""Snakemake, in a process group that dies when its launcher does.

The launcher holds the other end of standard input. Without this, a killed audit would leave jobs
behind that still write to its folder.
"""

import os
import signal
import threading

from snakemake.cli import main


def _die_with_launcher(line: int) -> None:
    os.read(line, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_die_with_launcher, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    main()
