"""The kinds of annotation that an audit judges. A new task is one file, and one line here."""

import pyarrow as pa

from ghost.tasks.base import Task
from ghost.tasks.boxes import Boxes
from ghost.tasks.classes import Classes
from ghost.tasks.masks import Masks
from ghost.tasks.tags import Tags

TASKS: tuple[Task, ...] = (Boxes(), Masks(), Tags(), Classes())  # the first that fits is taken


def task_of(index: pa.Table) -> Task:
    return next(task for task in TASKS if task.fits(index))
