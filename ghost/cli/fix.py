"""The command that writes a corrected data set."""

from pathlib import Path

import typer

app = typer.Typer()


@app.command()
def apply(
    audit: Path = typer.Argument(metavar="DIR", help="The audit's folder."),
    decisions: Path | None = typer.Argument(
        None, metavar="[DECISIONS.csv]", help="Columns id, action (keep, relabel, drop) and label."
    ),
    out: Path = typer.Option(metavar="NEW", help="A new folder, or a file of the source's type."),
    merge: list[str] | None = typer.Option(
        None, metavar="FROM=TO", help="Move a whole class into another. May be repeated."
    ),
    accept_above: float | None = typer.Option(
        None, metavar="P", help="Accept each suggestion that is right with a chance of P or more."
    ),
) -> None:
    """Write a corrected copy of an audited data set, in the form it came in."""
    from ghost.fix.apply import apply as apply_changes

    apply_changes(audit, decisions, out=out, merge=merge or (), accept_above=accept_above)
