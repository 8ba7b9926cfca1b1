"""Files by their relative names, in a folder or in a zip or tar archive that is read in place."""

import io
import os
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

from ghost.dataset.blocks import BLOCK_BYTES, FILES_PER_BLOCK, file_blocks
from ghost.errors import GhostError
from ghost.formats.walk import is_litter, printable, walk
from ghost.images.codecs import Unreadable, too_long
from ghost.images.pixels import Block, Item

TAR_SUFFIXES = {".tar": "", ".tar.gz": "gz", ".tgz": "gz", ".tar.bz2": "bz2", ".tar.xz": "xz"}
ARCHIVE_SUFFIXES = (".zip", *TAR_SUFFIXES)
MAX_MEMBERS = 2_000_000
MAX_GROWTH, GROWTH_LIMIT_FROM = 100, 256 << 20
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)

# For each file of a corrected set: the name of the file to copy, or its content.
Plan = dict[str, str | bytes]
Member = zipfile.ZipInfo | tarfile.TarInfo


class Folder:
    """`named` is the one file of it that the user gave, if they did not give the folder."""

    def __init__(
        self, path: Path, files: list[str] | None = None, named: str | None = None
    ) -> None:
        self.path, self._files, self.named = path, files, named
        self.memo: dict[Any, Any] = {}  # what several formats ask of the same files

    def offered(self, subset: str | None = None) -> list[str]:
        """The files among which a format looks for its own."""
        if self.named:
            return [self.named]
        if not subset:
            return self.files
        return [file for file in self.files if f"/{subset.strip('/')}/" in f"/{file}"]

    @cached_property
    def files(self) -> list[str]:
        return walk(self.path) if self._files is None else self._files

    def has(self, name: str) -> bool:
        return os.path.isfile(posixpath.join(self.path, name))  # noqa: PTH113 (Path's raises on a long name)

    def read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise GhostError(f"cannot read {self.path / name}: {error.strerror}") from error

    def contents(self, names: list[str]) -> Iterator[bytes]:
        return map(self.read, names)

    def paths(self, names: list[str]) -> list[str] | None:
        root = str(self.path)
        return [posixpath.join(root, name) for name in names]

    def blocks(self, names: list[str]) -> Iterator[Block]:
        return file_blocks(self.paths(names) or [])

    def picker(self, names: list[str]) -> Callable[[Iterable[int]], Iterator[Item]]:
        """A `Dataset.pick` for these files."""
        return lambda rows: (x for block in self.blocks([names[r] for r in rows]) for x in block)

    def printable_paths(self, names: list[str]) -> list[str] | None:
        paths = self.paths(names)
        return paths and [*map(printable, paths)]

    def fastest_order(self, names: list[str]) -> list[int]:
        return list(range(len(names)))


class Archive(Folder):
    """Nothing is ever unpacked to a disk, so no member's name can lead anywhere."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.suffix = archive_suffix(path.name)
        self.members: dict[str, Member] = {}
        self._growth_limit = max(GROWTH_LIMIT_FROM, MAX_GROWTH * path.stat().st_size)
        try:
            self._list_members()
        except GhostError:
            raise
        except _DAMAGE as error:
            raise GhostError(
                f"{path} is damaged or is not a {self.suffix} file: {error}"
            ) from error
        names = list(self.members)
        self._files = sorted(names, key=lambda n: n.split("/")) if self.suffix == ".zip" else names

    def _list_members(self) -> None:
        total = 0
        with self._opened() as archive:
            members: Iterable[Member] = (
                archive.infolist() if isinstance(archive, zipfile.ZipFile) else archive
            )
            for count, member in enumerate(members, 1):
                self._refuse_count(count)
                if (total := total + _size(member)) > self._growth_limit:
                    raise GhostError(
                        f"{self.path} unpacks to over the limit of {MAX_GROWTH} times its size; "
                        "if you trust it, unpack it and audit the folder"
                    )
                is_zip = isinstance(member, zipfile.ZipInfo)
                name = _name(member).replace("\\", "/").removeprefix("./").lstrip("/")
                is_folder = name.endswith("/") if is_zip else member.isdir()  # type: ignore[union-attr]
                if not is_folder and not any(map(is_litter, name.split("/"))):
                    self.members[name] = member

    def _refuse_count(self, count: int) -> None:
        if count > MAX_MEMBERS:
            raise GhostError(f"{self.path} is over the limit of {MAX_MEMBERS:,} files an archive")

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
        with self.path.open("rb") as file:
            if self.suffix != ".zip":
                with tarfile.open(fileobj=file) as tar:
                    yield tar
                return
            # zipfile has no public way to count the members before it has loaded them all.
            if end := zipfile._EndRecData(file):  # type: ignore[attr-defined]
                self._refuse_count(end[zipfile._ECD_ENTRIES_TOTAL])  # type: ignore[attr-defined]
            with zipfile.ZipFile(file) as archive:
                yield archive

    def has(self, name: str) -> bool:
        return name in self.members

    def read(self, name: str) -> bytes:
        return next(self.contents([name]))

    def contents(self, names: list[str]) -> Iterator[bytes]:
        for name, item in zip(names, self.items(names), strict=True):
            if not isinstance(item, bytes):
                raise GhostError(f"cannot read {name} in {self.path}: {item}")
            yield item

    def paths(self, names: list[str]) -> None:
        return None

    def items(self, names: Iterable[str]) -> Iterator[Item]:
        with self._opened() as archive:
            for name in names:
                try:
                    with _open_member(archive, self.members.get(name)) as file:
                        yield file.read()
                except Unreadable as reason:
                    yield reason
                except _DAMAGE as error:
                    yield Unreadable(f"cannot be unpacked: {error}")

    def blocks(self, names: list[str]) -> Iterator[Block]:
        block, size = [], 0
        for item in self.items(names):
            block.append(item)
            size += len(item) if isinstance(item, bytes) else 0
            if size >= BLOCK_BYTES or len(block) == FILES_PER_BLOCK:
                yield block
                block, size = [], 0
        if block:
            yield block

    def fastest_order(self, names: list[str]) -> list[int]:
        """A compressed tar can only be read from its start."""
        if not TAR_SUFFIXES.get(self.suffix):
            return super().fastest_order(names)
        places = {name: place for place, name in enumerate(self.members)}
        return sorted(range(len(names)), key=lambda row: places.get(names[row], -1))

    def write_like(self, target: Path, plan: Plan) -> None:
        """An archive of this kind and in this order, with the plan's files."""
        places = {name: place for place, name in enumerate(self.members)}
        origins = {new: own if isinstance(own, str) else new for new, own in plan.items()}
        # A new part of a sample joins the others.
        samples = {sample_key(name): place for name, place in places.items()}
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._opened() as old, _created(target, self.suffix) as new:
            for name in sorted(
                plan, key=lambda name: places.get(origins[name], samples.get(sample_key(name), -1))
            ):
                like, content = self.members.get(origins[name]), plan[name]
                try:
                    if isinstance(content, bytes):
                        _add(new, name, io.BytesIO(content), len(content), like)
                    elif like:
                        _add(new, name, _open_member(old, like, any_size=True), _size(like), like)
                except (Unreadable, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
                    raise GhostError(
                        f"cannot copy {origins[name]} of {self.path}: {error}"
                    ) from error


def archive_suffix(name: str) -> str:
    return next((suffix for suffix in ARCHIVE_SUFFIXES if name.lower().endswith(suffix)), "")


def open_archive(path: Path) -> Archive:
    found = path.stat()
    return _listed(path, found.st_size, found.st_mtime_ns)


@lru_cache(maxsize=1)
def _listed(path: Path, *state: int) -> Archive:
    """An audit asks several times, and a compressed tar must be read whole to answer."""
    return Archive(path)


def sample_key(name: str) -> str:
    """The path up to the file name's first dot, which a WebDataset sample's parts share."""
    return posixpath.join(posixpath.dirname(name), posixpath.basename(name).partition(".")[0])


def _name(member: Member) -> str:
    return member.filename if isinstance(member, zipfile.ZipInfo) else member.name


def _size(member: Member) -> int:
    return member.file_size if isinstance(member, zipfile.ZipInfo) else member.size


def _open_member(
    archive: zipfile.ZipFile | tarfile.TarFile, member: Member | None, any_size: bool = False
) -> IO[bytes]:
    if member is None:
        raise Unreadable("the file does not exist")
    if not any_size and (reason := too_long(_size(member))):
        raise Unreadable(reason)
    if isinstance(archive, zipfile.ZipFile):
        return archive.open(_name(member))
    if not isinstance(member, tarfile.TarInfo) or not member.isfile():
        raise Unreadable("a link in an archive, which is not followed")
    return archive.extractfile(member) or io.BytesIO()


def _created(path: Path, suffix: str) -> zipfile.ZipFile | tarfile.TarFile:
    if suffix == ".zip":
        return zipfile.ZipFile(path, "w")
    return tarfile.open(path, f"w:{TAR_SUFFIXES[suffix]}")  # type: ignore[call-overload]


def _add(
    archive: zipfile.ZipFile | tarfile.TarFile,
    name: str,
    file: IO[bytes],
    size: int,
    like: Member | None,
) -> None:
    if isinstance(archive, tarfile.TarFile):
        header = tarfile.TarInfo(name)
        header.size, header.mtime = size, getattr(like, "mtime", 0)
        archive.addfile(header, file)
        return
    entry = zipfile.ZipInfo(name, getattr(like, "date_time", (1980, 1, 1, 0, 0, 0)))
    entry.file_size, entry.compress_type = (
        size,
        getattr(like, "compress_type", zipfile.ZIP_DEFLATED),
    )
    with archive.open(entry, "w") as written:
        shutil.copyfileobj(file, written)
