"""Why an image is not decoded: it is too large, or its format needs another package."""

from importlib import import_module
from types import ModuleType

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 1 << 30


class Unreadable(Exception):
    """Its text is the reason that skipped.csv gives."""


def too_large(width: int, height: int) -> str | None:
    if width * height <= MAX_PIXELS:
        return None
    return f"over the limit of {MAX_PIXELS:,} pixels an image: {width:,} x {height:,}"


def too_long(size: int) -> str | None:
    return f"over the limit of 1 GiB a file: {size:,} bytes" if size > MAX_FILE_BYTES else None


def refuse_large(width: int, height: int) -> None:
    if reason := too_large(width, height):
        raise Unreadable(reason)


def optional_package(module: str, form: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise Unreadable(f"{form} needs `pip install 'ghost-loss[{extra}]'`") from None
