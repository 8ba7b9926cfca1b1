import pytest

from ghost import GhostError
from ghost.files.yaml_in import read_yaml

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LAUGHS, "through its aliases"),
        ("a: &a [*a]", "refers to itself"),
        ("[" * 5000, "nested too deeply"),
        ("made: 2024-13-45", "month must be"),
        ("a: [1", "not valid YAML"),
        (b"a: \xe9", "not valid YAML"),
    ],
    ids=["aliases", "circle", "nesting", "date", "syntax", "encoding"],
)
def test_a_fault_is_named(content, cause):
    with pytest.raises(GhostError, match=f"^data.yaml .*{cause}"):
        read_yaml(content, "data.yaml")


def test_ordinary_aliases_and_text():
    assert read_yaml("a: &n [no, 1]\nb: *n", "") == {"a": [False, 1], "b": [False, 1]}
    assert read_yaml("a: [no, 2024-13-45]", "", as_text=True) == {"a": ["no", "2024-13-45"]}
    assert read_yaml("", "") is None
