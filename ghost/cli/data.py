"""The steps that get and decode a source."""

import os
from pathlib import Path

import typer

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
    source: str = typer.Argument(
        help="A built-in name, a folder, or a table, Parquet or .npz file."
    ),
    out: Path = typer.Option(help="The audit's folder."),
    label_column: str | None = typer.Option(None, help="The column of labels."),
    image_column: str | None = typer.Option(None, help="The column of paths or image bytes."),
    split_column: str | None = typer.Option(
        None, help="The column that says train, val or test; 'none' trains on every row."
    ),
    group_column: str | None = typer.Option(None, help="The column that names each image's group."),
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
