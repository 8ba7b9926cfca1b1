"""The workflow's config: checked against its schema, and resolved into one entry an audit."""

import difflib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from ghost.data.builtin import BUILTIN_NAMES
from ghost.errors import GhostError

HERE = "."
RESERVED_NAMES = ("bench", "paper", "hungarian", "reference")
SEEDS_PER_JOB = {"quick": 5, "paper": 1}

Settings = dict[str, Any]


def _load(name: str) -> Settings:
    return yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def with_defaults(config: Settings) -> Settings:
    return _load("config.yaml") | config


def audits_in(config: Settings) -> dict[str, Settings]:
    """Each audit's name and its whole settings, `source` included."""
    schema = _load("config.schema.yaml")
    config = _typed(config, schema)
    for error in Draft202012Validator(schema).iter_errors(config):
        raise GhostError(_explain(error))

    entries = {name: name for name in BUILTIN_NAMES} | (config["datasets"] or {})
    for name in entries:
        if name in RESERVED_NAMES or not re.fullmatch(r"\w[\w. -]*", name):
            raise GhostError(
                f"a data set cannot be named {name!r}: use letters, digits, spaces, '.', '_' and "
                f"'-', and none of {', '.join(RESERVED_NAMES)}"
            )
    if "audit_here" in config:
        entries = {HERE: config["audit_here"]}
    audits = {}
    for name, entry in entries.items():
        settings = config | ({"source": entry} if isinstance(entry, str) else entry)
        settings["seeds_per_job"] = settings["seeds_per_job"] or SEEDS_PER_JOB[settings["preset"]]
        audits[name] = settings
    return audits


def _typed(value: Any, schema: Settings) -> Any:
    """Undo YAML's surprises: 1e-3 is read as text, and a column or a data set 2024 as a number."""
    if isinstance(value, dict):
        known, other = schema.get("properties", {}), schema.get("additionalProperties") or {}
        return {str(key): _typed(item, known.get(key, other)) for key, item in value.items()}
    kinds = schema.get("type", ())
    if isinstance(value, str | float) and ("number" in kinds or "integer" in kinds):
        with suppress(ValueError, OverflowError):
            number = float(value)
            return int(number) if int(number) == number and "integer" in kinds else number
        return str(value)
    if isinstance(value, str) and "boolean" in kinds:
        return {"true": True, "false": False}.get(value.lower(), value)
    return str(value) if type(value) is int and "string" in kinds else value


def _explain(error: ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path))
    if error.validator != "additionalProperties":
        return f"invalid setting {where}: {error.message}"
    known = list(error.schema["properties"])  # type: ignore[index]
    unknown = next(key for key in error.instance if key not in known)  # type: ignore[union-attr]
    close = difflib.get_close_matches(unknown.lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
    return f"unknown config key {unknown!r}{f' in {where}' if where else ''}; {hint}"
