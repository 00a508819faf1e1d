"""Python 3.14 reads a class's annotations after its body has run, so a later member hides an import."""

import ast
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def hidden_names(source):
    for owner in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef)):
        fields = [each for each in owner.body if isinstance(each, ast.AnnAssign)]
        members = {each.target.id for each in fields if each.value}
        members |= {each.name for each in owner.body if isinstance(each, ast.FunctionDef)}
        used = {
            node.id for each in fields for node in ast.walk(each.annotation) if isinstance(node, ast.Name)
        }
        yield from (f"{owner.name}.{name}" for name in members & used)


def test_no_member_hides_a_name_that_an_annotation_uses():
    parts = ("cli", "components", "eks_platform_core", "policies")
    files = [path for part in parts for path in (CHECKOUT / part).rglob("*.py")]
    assert [name for path in files for name in hidden_names(path.read_bytes())] == []
    assert list(hidden_names("class A:\n  b: date\n  date: int = 1")) == ["A.date"]
