"""The docstrings of a class's fields. Pydantic would read them at import, for a fifth of a second a run."""

import ast
import inspect
import textwrap
from functools import cache
from itertools import pairwise

from pydantic import BaseModel


def field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Includes inherited fields. Declaring a field again drops its inherited docstring."""
    docstrings: dict[str, str] = {}
    for base in reversed(model.__mro__):
        if issubclass(base, BaseModel) and base is not BaseModel:
            docstrings |= _declared(base)
    return {name: text for name, text in docstrings.items() if text}


@cache
def _declared(model: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(model))).body
    except (OSError, TypeError, SyntaxError):  # A user's subclass may have no source, as in a notebook.
        return {}
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): _text(following)
        for field, following in pairwise([*definition.body, None])
        if isinstance(field, ast.AnnAssign)
    }


def _text(statement: ast.stmt | None) -> str:
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return inspect.cleandoc(text)
    return ""
