"""The `ghost` command. Subcommands import the library inside their bodies, to start quickly."""

import atexit
import gc
import sys

import typer

from ghost.cli import assign, audit, bench, data, figures, fix, paper, review, sample, split, stages
from ghost.errors import GhostError

app = typer.Typer(
    help="Find the wrong labels, ambiguous images and overlapping classes of an image data set.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (audit, review, sample, fix, split, assign, data, stages, figures):
    app.add_typer(module.app)
app.add_typer(bench.app, name="bench")
app.add_typer(paper.app, name="paper")


def main() -> None:
    atexit.register(gc.freeze)  # or leaving takes a second, to collect what torch has loaded
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="ghost")
    except (GhostError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("Error: memory ran out; give the job more, or fewer --cores", file=sys.stderr)
        sys.exit(1)
