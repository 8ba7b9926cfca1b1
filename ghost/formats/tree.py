"""Files by their relative names, in a folder or in a zip or tar archive that is read in place."""

import io
import os
import posixpath
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any, cast

from ghost.dataset.blocks import BLOCK_BYTES, FILES_PER_BLOCK, file_blocks
from ghost.errors import GhostError
from ghost.formats.walk import (
    hidden_settings,
    is_hidden_setting,
    is_image_name,
    is_litter,
    printable,
    walk,
)
from ghost.images.dicom import is_dicom
from ghost.images.items import Block, Item
from ghost.images.limits import Unreadable, too_long

TAR_SUFFIXES = {".tar": "", ".tar.gz": "gz", ".tgz": "gz", ".tar.bz2": "bz2", ".tar.xz": "xz"}
ARCHIVE_SUFFIXES = (".zip", *TAR_SUFFIXES)
MAX_MEMBERS = 2_000_000
MAX_GROWTH, GROWTH_LIMIT_FROM = 100, 256 << 20
_NO_EXTENSION = re.compile(r"(?!DICOMDIR$)([^.]+|.*\.\d+)")
_UTF8_NAME = 0x800  # a zip entry's flag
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
        return in_subset(self.files, subset)

    @cached_property
    def files(self) -> list[str]:
        return walk(self.path) if self._files is None else self._files

    @cached_property
    def images(self) -> list[str]:
        """Known by their extensions, but for DICOM, which scanners write with none."""
        others = [file for file in self.files if not is_image_name(file)]
        bare = [file for file in others if _NO_EXTENSION.fullmatch(posixpath.basename(file))]
        heads = zip(bare, self.heads(bare, 256), strict=True)
        left_out = set(others) - {file for file, head in heads if is_dicom(head)}
        return [file for file in self.files if file not in left_out]

    def heads(self, names: list[str], size: int) -> Iterator[bytes]:
        """The first bytes of each file; none of one that cannot be read."""
        for path in map(self.path.joinpath, names):
            head = b""
            with suppress(OSError):
                if path.is_file():
                    with path.open("rb") as file:
                        head = file.read(size)
            yield head

    def hidden(self, folders: Iterable[str]) -> list[str]:
        """The hidden files of these folders that belong in a copy."""
        return [name for folder in sorted(folders) for name in hidden_settings(self.path, folder)]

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
        self.listed: list[tuple[str, Member]] = []  # a tar may hold one name several times
        self._growth_limit = max(GROWTH_LIMIT_FROM, MAX_GROWTH * path.stat().st_size)
        try:
            self._list_members()
        except GhostError:
            raise
        except _DAMAGE as error:
            raise GhostError(
                f"{path} is damaged or is not a {self.suffix} file: {error}"
            ) from error
        self.members = dict(self.listed)
        names = [name for name in self.members if not is_hidden_setting(name)]
        self._files = sorted(names, key=lambda n: n.split("/")) if self.suffix == ".zip" else names

    def _list_members(self) -> None:
        total, earlier = 0, dict[str, Member]()
        with self.opened() as archive:
            members: Iterable[Member] = (
                archive.infolist() if isinstance(archive, zipfile.ZipFile) else archive
            )
            for count, member in enumerate(members, 1):
                self._refuse_count(count)
                name = _cleaned(_name(member))
                if isinstance(member, tarfile.TarInfo) and member.islnk():
                    # tar stores a file's second hard link as the name of its first.
                    member = earlier.get(_cleaned(member.linkname), member)
                earlier[name] = member
                if (total := total + _size(member)) > self._growth_limit:
                    raise GhostError(
                        f"{self.path} unpacks to over the limit of {MAX_GROWTH} times its size; "
                        "if you trust it, unpack it and audit the folder"
                    )
                is_zip = isinstance(member, zipfile.ZipInfo)
                is_folder = name.endswith("/") if is_zip else member.isdir()  # type: ignore[union-attr]
                is_kept = is_hidden_setting(name) or not any(map(is_litter, name.split("/")))
                if is_kept and not is_folder:
                    self.listed.append((name, member))

    def _refuse_count(self, count: int) -> None:
        if count > MAX_MEMBERS:
            raise GhostError(f"{self.path} is over the limit of {MAX_MEMBERS:,} files an archive")

    @contextmanager
    def opened(self) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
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

    def heads(self, names: list[str], size: int) -> Iterator[bytes]:
        items = self.items(names) if names else ()
        return (item[:size] if isinstance(item, bytes) else b"" for item in items)

    def hidden(self, folders: Iterable[str]) -> list[str]:
        homes = set(folders)
        return [
            name
            for name in self.members
            if is_hidden_setting(name) and f"/{name}".partition("/.")[0][1:] in homes
        ]

    def paths(self, names: list[str]) -> None:
        return None

    def items(self, names: Iterable[str | Member]) -> Iterator[Item]:
        with self.opened() as archive:
            for name in names:
                try:
                    member = self.members.get(name) if isinstance(name, str) else name
                    with open_member(archive, member) as file:
                        yield file.read()
                except Unreadable as reason:
                    yield reason
                except _DAMAGE as error:
                    yield Unreadable(f"cannot be unpacked: {error}")

    def blocks(self, names: Iterable[str | Member]) -> Iterator[Block]:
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
        origins = {new: old if isinstance(old, str) else new for new, old in plan.items()}
        target.parent.mkdir(parents=True, exist_ok=True)
        with self.opened() as old, new_archive(target, self.suffix) as new:
            for name in sorted(plan, key=lambda name: places.get(origins[name], len(places))):
                like, content = self.members.get(origins[name]), plan[name]
                if isinstance(content, bytes):
                    add_member(new, name, io.BytesIO(content), len(content), like)
                elif like:
                    copy_member(old, like, new, name)


def in_subset(files: list[str], subset: str | None) -> list[str]:
    """Those in a folder of that name, at any depth."""
    return [file for file in files if f"/{subset.strip('/')}/" in f"/{file}"] if subset else files


def archive_suffix(name: str) -> str:
    return next((suffix for suffix in ARCHIVE_SUFFIXES if name.lower().endswith(suffix)), "")


def open_archive(path: Path) -> Archive:
    found = path.stat()
    return _listed(path, found.st_size, found.st_mtime_ns)


@lru_cache(maxsize=1)
def _listed(path: Path, *state: int) -> Archive:
    """An audit asks several times, and a compressed tar must be read whole to answer."""
    return Archive(path)


def _name(member: Member) -> str:
    if isinstance(member, tarfile.TarInfo):
        return member.name
    if not member.flag_bits & _UTF8_NAME:  # macOS and Linux write UTF-8 without saying so
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _cleaned(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").lstrip("/")


def _size(member: Member) -> int:
    return member.file_size if isinstance(member, zipfile.ZipInfo) else member.size


def open_member(
    archive: zipfile.ZipFile | tarfile.TarFile, member: Member | None, any_size: bool = False
) -> IO[bytes]:
    if member is None:
        raise Unreadable("the file does not exist")
    if not any_size and (reason := too_long(_size(member))):
        raise Unreadable(reason)
    if isinstance(archive, zipfile.ZipFile):
        return archive.open(cast(zipfile.ZipInfo, member))
    if not isinstance(member, tarfile.TarInfo) or not member.isfile():
        raise Unreadable("a link in an archive, which is not followed")
    return archive.extractfile(member) or io.BytesIO()


def new_archive(path: Path, suffix: str) -> zipfile.ZipFile | tarfile.TarFile:
    if suffix == ".zip":
        return zipfile.ZipFile(path, "w")
    return tarfile.open(path, f"w:{TAR_SUFFIXES[suffix]}")  # type: ignore[call-overload]


def copy_member(
    old: zipfile.ZipFile | tarfile.TarFile,
    member: Member,
    new: zipfile.ZipFile | tarfile.TarFile,
    name: str,
) -> None:
    if isinstance(new, tarfile.TarFile) and isinstance(member, tarfile.TarInfo) and member.issym():
        new.addfile(member.replace(name=name))
        return
    try:
        add_member(new, name, open_member(old, member, any_size=True), _size(member), member)
    except (Unreadable, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise GhostError(f"cannot copy {_name(member)} from its archive: {error}") from error


def add_member(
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
