"""Write the reference of the commands and the public functions, from their own help texts."""

import inspect
import re
import sys
from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from textwrap import dedent
from typing import Any, Literal, get_args, get_origin, get_type_hints

from typer.main import get_command

import ghost
from ghost.cli import EVERYDAY, app

INTRODUCTION = """# Reference

`make reference` writes this page from the code's help texts and docstrings, so
`ghost COMMAND --help` and `help(ghost.NAME)` say the same. The [glossary](glossary.md) explains
the words."""
KINDS = {
    "Commands": "",
    "Single steps": "An audit runs these in turn. You need them only to run one by itself.",
    "Benchmarks and the paper": "",
}


def prose(text: str) -> str:
    """One line of Markdown, in which a bracket or a star outside code stays what it is."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(
        p if p.startswith("`") else re.sub(r"([*<]|\](?=\())", r"\\\1", p) for p in parts
    )


def table(header: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    cells = [header, ("---", "---"), *((f"`{name}`", prose(text)) for name, text in rows)]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in cells)


def commands(group: Any, name: str = "ghost") -> Iterator[tuple[str, Any]]:
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        elif not command.hidden:
            yield f"{name} {word}", command


def kind_of(name: str) -> str:
    everyday, steps, experiments = KINDS
    _, word, *more = name.split()
    return experiments if more else everyday if word in EVERYDAY.split() else steps


def spelling(parameter: Any, hint: Any) -> str:
    """As one types it. Typer's own usage lines differ between its releases."""
    if get_origin(hint) is Literal:
        value = "|".join(get_args(hint))
    elif isinstance(hint, EnumType):
        value = "|".join(str(choice.value) for choice in hint)
    elif hint in (int, int | None, float, float | None):
        value = "N"
    else:
        value = parameter.name.split("_")[-1].upper() + "..." * (parameter.nargs < 0)
    value = parameter.metavar or value
    if parameter.param_type_name == "argument":
        return value if parameter.required or value.startswith("[") else f"[{value}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def meaning(parameter: Any) -> str:
    default = parameter.default
    has_default = isinstance(default, str | int | float | Path) and not isinstance(default, bool)
    return (parameter.help or "") + f" [default: {default}]" * has_default


def command_section(name: str, command: Any) -> list[str]:
    hints = get_type_hints(command.callback)
    spelled = {p.name: spelling(p, hints[p.name]) for p in command.params}
    needed = [p for p in command.params if p.required or p.param_type_name == "argument"]
    words = [
        *(spelled[p.name] for p in needed),
        *["[OPTIONS]"] * (len(needed) < len(command.params)),
    ]
    usage = " ".join([name, *sorted(words, key=lambda word: word.startswith("[-- "))])
    about = map(prose, command.help.removeprefix("Step: ").split("\n\n"))
    rows = [(spelled[p.name], meaning(p)) for p in command.params if meaning(p) or p not in needed]
    flags = [table(("Argument", "Meaning"), rows)] if rows else []
    return [f"### {name}", f"```text\n{usage}\n```", *(t[0].upper() + t[1:] for t in about), *flags]


def sections_of(docstring: str) -> tuple[str, dict[str, str]]:
    """The opening text, and the sections such as Args and Returns by their titles."""
    opening, *rest = re.split(r"^(\w+):\n", docstring, flags=re.MULTILINE)
    return opening, dict(zip(rest[::2], map(dedent, rest[1::2]), strict=True))


def entries_of(section: str) -> list[tuple[str, str]]:
    _, *rest = re.split(r"^([*\w]+): ", section, flags=re.MULTILINE)
    return list(zip(rest[::2], rest[1::2], strict=True))


def signature_of(function: Any) -> str:
    """Without the annotations, which the table of parameters puts into words."""
    if inspect.isclass(function) and issubclass(function, Exception):
        return ""
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def function_section(name: str) -> list[str]:
    function = getattr(ghost, name)
    opening, sections = sections_of(inspect.getdoc(function) or "")
    blocks = [f"### ghost.{name}", f"```text\nghost.{name}{signature_of(function)}\n```"]
    blocks += map(prose, opening.strip().split("\n\n"))
    for title, text in sections.items():
        if title == "Args":
            blocks.append(table(("Parameter", "Meaning"), entries_of(text)))
        elif title == "Settings":
            blocks.append(
                "**Settings:** the flags of [`ghost audit`](#ghost-audit), with `_` for `-`."
            )
        else:
            blocks.append(f"**{title}:** {prose(text)}")
    return blocks


def reference() -> str:
    places = {f"ghost {word}": place for place, word in enumerate(EVERYDAY.split())}
    found = sorted(commands(get_command(app)), key=lambda each: places.get(each[0], len(places)))
    contents, blocks = [], []
    for kind, remark in KINDS.items():
        chosen = [(name, command) for name, command in found if kind_of(name) == kind]
        links = (
            f"[{name.removeprefix('ghost ')}](#{name.replace(' ', '-')})" for name, _ in chosen
        )
        contents.append(f"- **{kind}:** {', '.join(links)}")
        blocks += [f"## {kind}", remark, *(b for each in chosen for b in command_section(*each))]
    links = (f"[{name}](#ghost{name.lower()})" for name in ghost.__all__)
    contents.append(f"- **Python:** {', '.join(links)}")
    blocks += ["## Python", *(block for name in ghost.__all__ for block in function_section(name))]
    return "\n\n".join(filter(None, [INTRODUCTION, "\n".join(contents), *blocks])) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
