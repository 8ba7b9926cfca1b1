"""The steps that get and decode a source."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ghost.cli import options
from ghost.data.builtin import BUILTIN_NAMES

app = typer.Typer()


@app.command()
def fetch(
    name: str = typer.Argument(help=f"One of {', '.join(BUILTIN_NAMES)}."),
    receipt: Path | None = typer.Option(None, help="A file to write once all is verified."),
) -> None:
    """Step: get a built-in set's official files and verify their checksums."""
    from ghost.data.builtin import BUILTINS
    from ghost.data.fetch import fetch as fetch_files
    from ghost.files.atomic import write_text

    print(f"{name}: verified in {fetch_files(name)}")
    if receipt:
        checksums = BUILTINS[name].checksums.items()
        write_text(receipt, "".join(f"{checksum}  {file}\n" for file, checksum in checksums))


@app.command()
def decode(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The audit's folder.")],
    label_column: options.LabelColumn = None,
    image_column: options.ImageColumn = None,
    split_column: options.SplitColumn = None,
    group_column: options.GroupColumn = None,
    image_size: int = typer.Option(128, min=1, help="The largest side to store, in pixels."),
    cores: int | None = typer.Option(None, min=1, help="Processes to use. [default: all cores]"),
) -> None:
    """Step: decode a source's images once, into the audit's store."""
    from ghost.data.decode import decode as decode_source

    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    decode_source(
        source,
        out,
        label_column=label_column,
        image_column=image_column,
        split_column=split_column,
        group_column=group_column,
        image_size=image_size,
        cores=cores or usable or 1,
    )
