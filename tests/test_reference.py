"""docs/reference.md, and the docstrings that it is made from."""

import inspect
from runpy import run_path

import pytest
from audits import ROOT

import ghost

SCRIPT = run_path(str(ROOT / "scripts/reference.py"))


def test_the_reference_is_current():
    written = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert written == SCRIPT["reference"](), "run `make reference`"


@pytest.mark.parametrize("name", [name for name in ghost.__all__ if name != "GhostError"])
def test_a_docstring_has_each_parameter_and_the_result(name):
    function = getattr(ghost, name)
    _, sections = SCRIPT["sections_of"](inspect.getdoc(function))
    described = [entry.lstrip("*") for entry, _ in SCRIPT["entries_of"](sections.get("Args", ""))]
    signature = inspect.signature(function)
    assert sorted(described) == sorted(signature.parameters)
    assert "Returns" in sections or signature.return_annotation is None
