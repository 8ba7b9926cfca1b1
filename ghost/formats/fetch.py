"""Finds or downloads a built-in set's official files, and checks them."""

import gzip
import hashlib
import os
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from ghost.errors import GhostError
from ghost.files.atomic import PARTIAL
from ghost.formats import debian
from ghost.formats.builtin import BUILTIN_NAMES, BUILTINS, IDX_FILES, Builtin
from ghost.log import is_quiet, log

_SAMPLE = Path(__file__).with_name("sample")
_TIMEOUT = (10, 60)  # seconds to connect, and of silence


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghost-loss"


def fetch(name: str) -> Path:
    """The folder that holds the verified official files of `name`."""
    if name not in BUILTINS:
        raise GhostError(f"{name!r} is not a built-in set; they are {', '.join(BUILTIN_NAMES)}")
    builtin = BUILTINS[name]
    if fixed := _fixed_folder(name):
        if fault := _fault(fixed, builtin):
            raise GhostError(f"{fixed}: {fault}")
        return fixed
    cache = cache_folder() / name
    for folder in (cache, debian.INSTALLED) if name == "fashion" else (cache,):
        if not _fault(folder, builtin):
            return folder
    _download(name, cache)
    return cache


def _fixed_folder(name: str) -> Path | None:
    """A folder that must be right as it is: its files are never replaced."""
    if name == "fashion-sample":
        return _SAMPLE
    if not os.environ.get("GHOST_DATA"):
        return None
    root = Path(os.environ["GHOST_DATA"]).expanduser()
    if not root.is_dir():
        raise GhostError(f"GHOST_DATA names {root}, which is not a folder")
    return root / name if (root / name).is_dir() else None


def _file_fault(path: Path, checksum: str) -> str | None:
    if not path.is_file():
        return f"{path.name} is missing"
    is_idx = path.name in IDX_FILES
    try:
        with gzip.open(path) if is_idx else path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256" if is_idx else "md5").hexdigest()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        found = None
    return None if found == checksum else f"{path.name} is corrupt (wrong checksum)"


def _fault(folder: Path, builtin: Builtin) -> str | None:
    faults = (_file_fault(folder / file, checksum) for file, checksum in builtin.checksums.items())
    return next(filter(None, faults), None)


def _download(name: str, cache: Path) -> None:
    builtin = BUILTINS[name]
    cache.parent.mkdir(parents=True, exist_ok=True)
    faults = []
    with TemporaryDirectory(prefix=PARTIAL, dir=cache.parent) as temporary:
        scratch = Path(temporary)
        for mirror in builtin.mirrors:
            log.info(f"Downloading {name} from {mirror}")
            if not (fault := _from_mirror(mirror, builtin, scratch)):
                return _keep(scratch, builtin, cache)
            faults.append(f"{urlsplit(mirror).netloc}: {fault}")
        if name == "fashion" and debian.has_apt():
            log.info(f"Getting Debian's package {debian.PACKAGE} instead")
            unpacked = scratch / debian.INSTALLED.relative_to("/")
            if not (fault := debian.unpack_package(scratch) or _fault(unpacked, builtin)):
                return _keep(unpacked, builtin, cache)
            faults.append(f"apt: {fault}")
    raise GhostError(
        f"cannot download {name} ({'; '.join(faults)}). Try again, or put "
        f"{', '.join(builtin.checksums)} in FOLDER/{name}/ and set GHOST_DATA=FOLDER"
    )


def _from_mirror(mirror: str, builtin: Builtin, folder: Path) -> str | None:
    """Download every file into `folder`; what went wrong, if anything did."""
    try:
        import pooch
    except ImportError:
        return "downloads need the package pooch"
    downloader = pooch.HTTPDownloader(
        progressbar=not is_quiet() and sys.stderr.isatty(), timeout=_TIMEOUT
    )
    # pooch checks a file as it is, so an IDX file's decompressed bytes are left to us.
    hashes = {f: None if f in IDX_FILES else f"md5:{x}" for f, x in builtin.checksums.items()}
    files = pooch.create(folder, mirror, registry=hashes)
    pooch.get_logger().setLevel("WARNING")
    for file, checksum in builtin.checksums.items():
        (folder / file).unlink(missing_ok=True)  # another mirror's
        try:
            files.fetch(file, downloader=downloader)
        except OSError as error:  # as all of requests' errors are
            response = getattr(error, "response", None)
            cause = error.strerror or type(error).__name__
            return f"{file}: {cause if response is None else f'HTTP {response.status_code}'}"
        except ValueError:
            return f"{file} is corrupt (wrong checksum)"
        if file in IDX_FILES and (fault := _file_fault(folder / file, checksum)):
            return fault
    return None


def _keep(folder: Path, builtin: Builtin, cache: Path) -> None:
    cache.mkdir(exist_ok=True)
    for file in builtin.checksums:
        (folder / file).replace(cache / file)
