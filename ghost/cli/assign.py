"""`ghost assign`: distinct labels within each group of a table."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ghost.cli.options import new_file

app = typer.Typer()


@app.command()
def assign(
    probabilities: Annotated[
        Path,
        typer.Argument(
            metavar="PROBABILITIES.csv",
            help="A row per item: its group, an optional id, and a probability for each class.",
        ),
    ],
    group_column: Annotated[str, typer.Option(help="The column that names the group.")] = "group",
    id_column: Annotated[
        str | None, typer.Option(help="The column that names the item, if it is not 'id'.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(callback=new_file, help="A new file, instead of printing.")
    ] = None,
) -> None:
    """Label each group's items jointly, given that their labels all differ."""
    import pyarrow.compute as pc

    from ghost.files.csv_in import quoted
    from ghost.files.csv_out import write_csv
    from ghost.groups.table import assign_table, read_probabilities

    table = read_probabilities(probabilities, group_column, id_column)
    result = assign_table(table)
    if out is not None:
        write_csv(out, result)
    else:
        with TemporaryDirectory() as scratch:
            write_csv(Path(scratch, "labels.csv"), result)
            typer.echo(Path(scratch, "labels.csv").read_text("utf-8"), nl=False)
    changed = pc.not_equal(result["label"], result["label_alone"]).to_numpy().sum()
    typer.echo(
        f"Items: {len(result):,}. Groups: {len(set(table.groups)):,}. Labels changed by their "
        f"group: {changed:,}. Classes: {quoted(table.classes)}.",
        err=True,
    )
