"""The `ghost` command. Subcommands import the library inside their bodies, to start quickly."""

import atexit
import gc
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from ghost.cli import assign, audit, bench, data, figures, fix, paper, review, sample, split, stages
from ghost.errors import GhostError
from ghost.version import __version__
from ghost.workers import collect_garbage_rarely

# In the order in which a user meets them. The other commands are steps of an audit.
EVERYDAY = "audit review sample check apply split diff export import probabilities assign cache"


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        everyday, study = EVERYDAY.split(), ["bench", "paper"]
        steps = [name for name in self.commands if name not in (*everyday, *study)]
        for title, names in {"Commands": everyday, "Study": study, "Single steps": steps}.items():
            with formatter.section(title):
                first_lines = (
                    (self.commands[name].help or "").partition("\n")[0] for name in names
                )
                texts = (line.removeprefix("Step: ") for line in first_lines)
                formatter.write_dl(list(zip(names, texts, strict=True)))


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"ghost-loss {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands,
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


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
    ),
) -> None:
    pass


def main() -> None:
    collect_garbage_rarely()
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
