"""The one reader for YAML that users wrote."""

from functools import cache
from typing import Any

import yaml

from ghost.errors import GhostError

MOST_VALUES = 1_000_000  # with aliases expanded; a few lines of them can stand for billions


def read_yaml(content: bytes | str, name: object, *, as_text: bool = False) -> Any:
    """Parse `content`, naming the file `name` in errors. With `as_text`, each scalar stays text."""
    try:
        loader = (yaml.BaseLoader if as_text else yaml.SafeLoader)(content)
        if (root := loader.get_single_node()) is None:
            return None
        if _count_values(root) > MOST_VALUES:
            raise GhostError(f"{name} stands for over {MOST_VALUES:,} values through its aliases")
        return loader.construct_document(root)
    except RecursionError:
        raise GhostError(f"{name} is nested too deeply, or refers to itself") from None
    except (yaml.YAMLError, ValueError) as error:  # a date such as 2024-13-45 is a ValueError
        raise GhostError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error


def _count_values(root: yaml.Node) -> int:
    @cache
    def count(node: yaml.Node | tuple[yaml.Node, ...]) -> int:
        if isinstance(node, yaml.ScalarNode):
            return 1
        return 1 + sum(map(count, node if isinstance(node, tuple) else node.value))

    return count(root)
