"""The command that writes a data set with new splits."""

from pathlib import Path

import typer

from ghost.cli.options import Quiet

app = typer.Typer()


@app.command()
def split(
    audit: Path = typer.Argument(metavar="DIR", help="The audit's folder."),
    out: Path | None = typer.Option(
        None, metavar="NEW", help="A new folder, or a file of the source's type."
    ),
    val: str = typer.Option("0.15", metavar="SHARE", help="Of all the images, as 0.15 or 15%."),
    test: str | None = typer.Option(
        None, metavar="SHARE", help="The same for the test split.  [default: 0.15]"
    ),
    keep_test: bool = typer.Option(
        False, "--keep-test", help="Keep the test split, and divide only the other images."
    ),
    seed: int = typer.Option(0, help="Another seed gives another split."),
    part_related: bool = typer.Option(
        False, "--part-related", help="Let related images cross splits. Copies never do."
    ),
    link: str | None = typer.Option(
        None, metavar="hard|symbolic", help="Link the images, for a set that does not fit twice."
    ),
    dry_run: bool = typer.Option(False, "--dry-run", help="Show the sizes, and write nothing."),
    quiet: Quiet = False,
) -> None:
    """Write a copy of an audited data set, with stratified splits that do not leak."""
    from ghost.api.gate import read_share
    from ghost.api.split import split as write_splits

    write_splits(
        audit,
        out=out,
        val=read_share(val, "--val"),
        test=None if test is None else read_share(test, "--test"),
        keep_test=keep_test,
        seed=seed,
        part_related=part_related,
        link=link,
        dry_run=dry_run,
        quiet=quiet,
    )
