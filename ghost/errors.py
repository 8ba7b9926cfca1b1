"""The error that users are meant to read."""


class GhostError(ValueError):
    """Something the user can put right. The command prints its message with no traceback."""


class NoFreeGpu(GhostError):
    """There are cards, but this process can use none of them."""


class NoLabelColumn(GhostError):
    """A table has no one column that can be taken for its labels."""
