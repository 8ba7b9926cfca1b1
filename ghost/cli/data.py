"""The steps that get and decode a source."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ghost.cli import options
from ghost.cli.options import with_settings
from ghost.formats.builtin import BUILTIN_NAMES
from ghost.results import layout
from ghost.settings import Request
from ghost.steps import DECODE, read_options

app = typer.Typer()


@app.command()
def fetch(
    name: str = typer.Argument(help=f"One of {', '.join(BUILTIN_NAMES)}."),
    receipt: options.Receipt = None,
) -> None:
    """Step: get a built-in set's official files and verify their checksums."""
    from ghost.files.atomic import write_text
    from ghost.formats.builtin import BUILTINS
    from ghost.formats.fetch import fetch as fetch_files

    print(f"{name}: verified in {fetch_files(name)}")
    if receipt:
        checksums = BUILTINS[name].checksums.items()
        write_text(receipt, "".join(f"{checksum}  {file}\n" for file, checksum in checksums))


@app.command()
@with_settings(*(name for name in DECODE.options if name != "source"))
def decode(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The audit's folder.")],
    request: Request,
) -> None:
    """Step: decode a source's images once, into the audit's store."""
    from ghost.formats.source import find_source
    from ghost.results.guard import require_audit_folder

    request = request.model_copy(update={"source": source}).located()
    require_audit_folder(out, find_source(source, read_options(request)))
    (out / layout.LOCKS).mkdir(parents=True, exist_ok=True)  # which marks it, should this be killed
    DECODE.run(out, request)


@app.command()
@with_settings("cache")
def cache(
    request: Request,
    clear: Annotated[bool, typer.Option("--clear", help="Delete all that is cached.")] = False,
) -> None:
    """Show the size of the cache that all audits share, or clear it."""
    from ghost.features.cache import cache_root, cached_files, describe
    from ghost.files.cache import results_folder

    root = cache_root(request.cache)
    files = cached_files(root)
    for line in describe(files):
        print(line)
    kinds = {"features": files, "other results": list(results_folder(root).glob("*.arrow"))}
    sizes = {kind: sum(file.stat().st_size for file in found) for kind, found in kinds.items()}
    size = " and ".join(f"{size / 1e6:,.1f} MB of {kind}" for kind, size in sizes.items())
    if clear:
        for file in chain(*kinds.values()):
            file.unlink(missing_ok=True)
    print(f"Deleted {size} from {root}" if clear else f"{size} in {root}")
