"""The base of every settings model, and validation that finds all problems in one go."""

import contextlib
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, ErrorDetails

from eks_platform_core.keys import Key, nearest

from .docstrings import field_docstrings
from .misread import SWITCH_FOR_A_NUMBER, misread_text
from .problems import NOT_SHOWN, Doubt, Problem, Refusal, certain

Found = TypeVar("Found")
Rule = TypeVar("Rule", bound=Callable[[Any], Iterable[Problem]])

# Validation contexts. FIELDS judges each field alone. SALVAGE keeps the fields that passed, so
# that rules across fields still run on a file that has other mistakes.
_FIELDS, _SALVAGE = "fields", "salvage"
_INVALID = object()


def rule(method: Rule) -> Rule:
    """Mark a method that yields problems across fields. Keys are relative to the model."""
    method.__dict__["is_rule"] = True
    return method


def findings(check: Callable[[], Iterable[Found]]) -> list[Found]:
    """Run a rule as far as it gets: a field that was itself refused is absent from the model."""
    found: list[Found] = []
    with contextlib.suppress(_RefusedField):
        for problem in check():
            found.append(problem)
    return found


class UnknownKey(Problem):
    pass


class _RefusedField(Exception):
    pass


class Settings(BaseModel):
    """Frozen plain data: camelCase in a stack file, snake_case in Python."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, data: object) -> Self:
        """Read a stack file's data, or raise a `Refusal` that lists everything wrong with it."""
        settings, problems = cls.inspect(data)
        if problems:
            raise Refusal(problems)
        return settings

    @classmethod
    def inspect(cls, data: object) -> tuple[Self, list[Problem]]:
        """Like `parse`, but returns the problems. With any, the settings may lack fields."""
        settings, found = cls.examine(data)
        return settings, certain(found)

    @classmethod
    def examine(cls, data: object) -> tuple[Self, list[Problem]]:
        """Like `inspect`, with the doubts among the problems."""
        problems: list[Problem] = []
        try:
            settings = cls.model_validate(data, context=_FIELDS, by_name=False)
        except ValidationError as error:
            problems = [_explain(cls, details) for details in error.errors() if not _is_an_echo(details)]
            settings = cls.model_validate(data, context=_SALVAGE, by_name=False)
        misread = {problem.path: problem for problem in misread_text(data)}
        # What else is wrong with such a value follows from that.
        others = (each for each in (*problems, *_broken_rules(settings)) if each.path not in misread)
        return settings, [*misread.values(), *others]

    def salvaged(self, name: str) -> Any:
        """A field, or None if `inspect` refused it. Reading a refused field directly ends the rule."""
        try:
            return getattr(self, name)
        except _RefusedField:
            return None

    def without_effect(self, names: Iterable[str], reason: str) -> Iterator[Doubt]:
        """Those of the fields `names` that the stack file sets."""
        for name in sorted(self.model_fields_set.intersection(names)):
            yield Doubt(to_camel(name), NOT_SHOWN, f"has no effect {reason}. Remove it.")

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for name, text in field_docstrings(cls).items():
            if field := cls.model_fields.get(name):
                properties.get(field.alias, properties.get(name, {}))["description"] = text
        return schema

    def _own_problems(self) -> Iterator[Problem]:
        members = {name: value for base in type(self).__mro__[::-1] for name, value in vars(base).items()}
        for name, member in members.items():
            if isinstance(member, types.FunctionType) and member.__dict__.get("is_rule"):
                yield from findings(getattr(self, name))

    def __getattr__(self, name: str) -> Any:  # Only reached for what the instance lacks.
        if name in type(self).model_fields:
            raise _RefusedField(name)
        return super().__getattr__(name)  # type: ignore[misc]

    @model_validator(mode="before")
    @classmethod
    def _as_typed_by_people(cls, data: Any, info: ValidationInfo) -> Any:
        if info.context not in (_FIELDS, _SALVAGE):
            return data
        data = {} if data in (None, "") else data
        if not isinstance(data, Mapping):
            return data
        fields = {field.alias: field for field in cls.model_fields.values()}
        # An empty section means its defaults, any other empty value that the key is not set.
        data = {
            key: value.strip() if isinstance(value, str) and "\n" not in value else value
            for key, value in data.items()
            if value not in (None, "") or key not in fields or _is_section(fields[key].annotation)
        }
        data = {key: {} if value is None else value for key, value in data.items()}
        if info.context == _FIELDS:
            return data
        required = {key: _INVALID for key, field in fields.items() if field.is_required()}
        return required | {key: value for key, value in data.items() if key in fields}

    @field_validator("*", mode="wrap")
    @classmethod
    def _salvage(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            result = handler(value)
            if _switch_became_a_number(value, result):
                raise ValueError(SWITCH_FOR_A_NUMBER)
            return result
        except ValueError:
            if info.context == _SALVAGE:
                return _INVALID
            raise

    @model_validator(mode="after")
    def _apply_rules(self, info: ValidationInfo) -> Self:
        if info.context == _SALVAGE:
            for name in [name for name, value in vars(self).items() if value is _INVALID]:
                del vars(self)[name]
        elif info.context != _FIELDS and (problems := certain(self._own_problems())):
            raise Refusal(problems)
        return self


def _broken_rules(value: object, path: Key = ()) -> Iterator[Problem]:
    if isinstance(value, Settings):
        yield from (problem.under(*path) for problem in value._own_problems())
        for name, field in type(value).model_fields.items():
            yield from _broken_rules(value.salvaged(name), (*path, field.alias or name))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _broken_rules(item, (*path, key))
    elif isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _broken_rules(item, (*path, index))


def _switch_became_a_number(given: object, result: object) -> bool:
    """Pydantic takes true for 1."""
    if isinstance(given, Mapping) and isinstance(result, Mapping):
        given, result = list(given.values()), list(result.values())
    if isinstance(given, list | tuple) and isinstance(result, list | tuple):
        return any(map(_switch_became_a_number, given, result))
    return isinstance(given, bool) and type(result) in (int, float)


def _is_section(annotation: Any) -> bool:
    if get_origin(annotation) in (Union, types.UnionType):
        return any(_is_section(option) for option in get_args(annotation))
    return isinstance(annotation, type) and issubclass(annotation, Settings)


def _model_inside(annotation: Any) -> type[Settings] | None:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(_model_inside, get_args(annotation))), None)


def _field_at(model: type[Settings], path: Key) -> tuple[type[Settings], str]:
    """The model that holds the last key of `path`, and the name of that key's field."""
    annotation: Any = model
    name = ""
    for step in path:
        if not _is_section(annotation):  # The step is a list index or a name in a map.
            annotation = _model_inside(annotation)
            continue
        model = _model_inside(annotation) or model
        name = next((name for name, field in model.model_fields.items() if field.alias == step), "")
        annotation = model.model_fields[name].annotation if name else None
    return model, name


def _meaning(model: type[Settings], name: str) -> str:
    return " ".join(field_docstrings(model).get(name, "").split())


def unknown_key(key: str, known: Iterable[str]) -> str:
    known = sorted(known)
    if meant := nearest(key, known):
        return f"is not a known key. Did you mean {meant}?"
    return f"is not a known key. Remove it, or use one of: {', '.join(known)}."


def _is_an_echo(error: ErrorDetails) -> bool:
    """Pydantic also calls a list too short when it had enough items, and refused some."""
    return error["type"] == "too_short" and len(error["input"]) >= error["ctx"]["min_length"]


def _explain(root: type[Settings], error: ErrorDetails) -> Problem:
    path = tuple(step for step in error["loc"] if step != "[key]")
    model, name = _field_at(root, path)
    match error["type"]:
        case "extra_forbidden":
            # The value is not shown: it may be a secret under a misspelt key.
            known = (field.alias or name for name, field in model.model_fields.items() if not field.exclude)
            return UnknownKey(path, NOT_SHOWN, unknown_key(str(path[-1]), known))
        case "missing":
            return Problem(path, NOT_SHOWN, f"is required. Add it. {_meaning(model, name)}")
        case "int_parsing":
            message = f"must be a whole number, in digits alone. {_meaning(model, name)}"
            return Problem(path, error["input"], message)
        case "model_type" if str(error["input"]).lower() in ("true", "false"):
            fix = "Write {} for its defaults." if str(error["input"]).lower() == "true" else "Remove it."
            return Problem(path, error["input"], f"is a section, and not a switch. {fix}")
        case "value_error":
            return Problem(path, error["input"], str(error["ctx"]["error"]))
        case "model_type" | "dict_type":
            return Problem(path, error["input"], "must be a mapping. Write it as {key: value}.")
        case "tuple_type" | "list_type":
            return Problem(path, error["input"], "must be a list. Write it as [first, second].")
        case "too_short":
            least = error["ctx"]["min_length"]
            return Problem(path, error["input"], f"is too short. List at least {least}.")
        case "too_long":
            most = error["ctx"]["max_length"]
            return Problem(path, error["input"], f"is too long. List at most {most}.")
    return Problem(path, error["input"], error["msg"].replace("Input should", "must") + ".")
