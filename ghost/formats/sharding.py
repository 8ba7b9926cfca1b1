"""Which shard each row of a corrected set is written to, for sets that are packed in files."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from ghost.dataset.columns import NO_SPLIT, split_in
from ghost.errors import GhostError
from ghost.formats.card import Holding
from ghost.formats.request import WriteRequest
from ghost.formats.split_names import SplitNames, only_shard

Writer = TypeVar("Writer")


class Sharding:
    """Rows stay in their shard, or else join the last shard of their new split.

    `named` has the name that each shard's split is read from, and `sizes` its number of rows.
    If `has_split_column`, rows change their shards only where those are named for splits too.
    """

    def __init__(
        self,
        request: WriteRequest,
        named: dict[str, str],
        sizes: dict[str, int],
        has_split_column: bool,
    ) -> None:
        self.sizes, self.scratch = sizes, request.scratch
        are_named = any(map(split_in, named.values()))
        is_by_file = bool(request.edits.splits) and (
            not has_split_column or (are_named and len(named) > 1)
        )
        if is_by_file and not request.stands_alone:
            raise GhostError(f"each split of {request.match.path} needs a file: --out is a folder")
        self.splits: dict[str, str] = {}  # of each new shard
        self.origins: dict[str, str] = {}  # the old shard that each new one is modelled on
        self.names: dict[str, str] = {}  # each old shard's new name
        names, start = SplitNames(named, "validation"), 0
        for file, size in sizes.items():
            old_split = request.data.images["split"][start].as_py() if size else "train"
            split, name = (
                split_in(named[file]) or old_split,
                file if is_by_file else request.file or file,
            )
            if is_by_file and not are_named:
                split, name = "train", names.placed(file, "train")
            self.names[file], self.origins[name], self.splits[name] = name, file, split
            start += size
        receivers = {split: name for name, split in self.splits.items()}
        self.targets: dict[str, list[str | None]] = {}  # of each old shard's rows; None drops one
        start = 0
        for file, size in sizes.items():
            home = self.names[file]
            targets = self.targets.setdefault(file, [])
            for row in range(start, start := start + size):
                split = request.splits[row]
                if row in request.edits.dropped:
                    targets.append(None)
                elif not is_by_file or split in (self.splits[home], NO_SPLIT):
                    targets.append(home)
                else:
                    if split not in receivers:
                        new = receivers[split] = only_shard(names.placed(home, split))
                        self.origins[new], self.splits[new] = file, split
                    targets.append(receivers[split])
        self.rows = Counter(name for targets in self.targets.values() for name in targets if name)
        filled = {self.splits[name] for name in self.rows}
        # An empty shard keeps the numbering whole, but a client refuses a split with no rows.
        self.written = [name for name, split in self.splits.items() if split in filled]

    @property
    def holdings(self) -> dict[str, Holding]:
        return {name: Holding(self.rows[name], self.splits[name]) for name in self.written}

    @contextmanager
    def writers(
        self, create: Callable[[Path, str], AbstractContextManager[Writer]]
    ) -> Iterator["Writers[Writer]"]:
        """`create` gets a new shard's path, and the old shard to model it on."""
        with ExitStack() as stack:
            yield Writers(self, create, stack)


class Writers(Generic[Writer]):
    """Only a few new shards are open at a time, however many there are."""

    def __init__(
        self,
        sharding: Sharding,
        create: Callable[[Path, str], AbstractContextManager[Writer]],
        stack: ExitStack,
    ) -> None:
        self.sharding, self.create, self.stack = sharding, create, stack
        self.open: dict[str, tuple[ExitStack, Writer]] = {}

    def __iter__(self) -> Iterator[tuple[str, int, dict[str, Writer]]]:
        """Each old shard, its first row in the whole set, and the writers that its rows go to."""
        sharding, start, written = self.sharding, 0, set(self.sharding.written)
        needed = {
            file: written.intersection({sharding.names[file], *targets})
            for file, targets in sharding.targets.items()
        }
        last_use = {name: file for file, names in needed.items() for name in names}
        for file, names in needed.items():
            for name in names - self.open.keys():
                (path := sharding.scratch / name).parent.mkdir(parents=True, exist_ok=True)
                closer = self.stack.enter_context(ExitStack())
                writer = closer.enter_context(self.create(path, sharding.origins[name]))
                self.open[name] = closer, writer
            yield file, start, {name: self.open[name][1] for name in sorted(names)}
            start += sharding.sizes[file]
            for name in names:
                if last_use[name] == file:
                    self.open.pop(name)[0].close()
