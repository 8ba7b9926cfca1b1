"""Arguments that several commands share, and the flags that come from the settings."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from ghost.settings import Files, Request, Settings, validated

Source = Annotated[
    str,
    typer.Argument(help="A folder, archive, table, Parquet or .npz file, or a data set's name."),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The audit's result folder.")]

Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]
Command = Callable[..., None]


def new_file(path: Path | None) -> Path | None:
    """The callback of an argument that names a file to make."""
    if path is not None:
        from ghost.results.guard import require_new

        require_new(path)
    return path


Receipt = Annotated[
    Path | None, typer.Option(callback=new_file, help="A new file, to list what is finished.")
]


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command these settings as flags. It gets them, checked, as `request`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            typed = {name: value for name in names if (value := values.pop(name)) is not None}
            command(request=validated(Request, typed), **values)

        declared = [
            p for p in inspect.signature(command).parameters.values() if p.name != "request"
        ]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in declared] + [*map(_flag, names)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def _flag(name: str) -> inspect.Parameter:
    field, spelled = Request.model_fields[name], name.replace("_", "-")
    kinds = get_args(field.annotation) or (field.annotation,)
    kind: Any = next((plain for plain in (bool, int, float) if plain in kinds), str)
    kind = list[str] if Files in kinds else kind
    shows_default = field.default is not None and name in Settings.model_fields
    option = typer.Option(
        f"--{spelled}/--no-{spelled}" if kind is bool else f"--{spelled}",
        help=f"{field.description}" + f" [default: {field.default}]" * shows_default,
        metavar="|".join(kinds) if get_origin(field.annotation) is Literal else None,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
