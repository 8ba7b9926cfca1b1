"""On PYTHONPATH, this holds our own code to what Windows allows. Libraries stay as they are."""

import fcntl
import os
import signal
import sys
from pathlib import Path

ABSENT = {
    os: "getuid geteuid killpg setsid fork statvfs sysconf sched_getaffinity uname pread",
    signal: "pthread_sigmask SIGKILL SIGHUP SIGALRM alarm",
}


def _is_ours(frame):
    return frame.f_globals.get("__name__", "").startswith("ghost.")


class _Without(type(os)):
    def __getattribute__(self, name):
        if name in ABSENT[self].split() and _is_ours(sys._getframe(1)):
            raise AttributeError(f"Windows has no {name}")
        if name == "name" and _is_ours(sys._getframe(1)):
            return "nt"
        return super().__getattribute__(name)


def _fsync(descriptor, fsync=os.fsync):
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        raise OSError("Windows syncs only a file that is open for writing")
    fsync(descriptor)


def _refuse_files_in_use(event, arguments):
    if event not in ("os.rename", "os.remove"):
        return
    paths = {os.path.realpath(p) for p in arguments[:2] if not isinstance(p, int)}
    maps = Path("/proc/self/maps").read_text().splitlines()
    used = {line.split(maxsplit=5)[-1] for line in maps}
    used |= {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
    for path in paths & used:
        if path.startswith(os.environ["LIKE_WINDOWS_UNDER"]) and not path.endswith(".lock"):
            raise PermissionError(f"Windows cannot move or delete {path}, which is in use")


os.__class__ = signal.__class__ = _Without
os.fsync = _fsync
sys.addaudithook(_refuse_files_in_use)
