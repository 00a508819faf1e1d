"""The base of every settings model, and validation that finds all problems in one go."""

import contextlib
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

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
from pydantic_core import CoreSchema

from eks_platform_core.keys import Key

from ..problems import NOT_SHOWN, ConfigWarning, Problem, Refusal, only_errors
from .docstrings import field_docstrings
from .misread import SWITCH_FOR_A_NUMBER, misread_text
from .validation_errors import explain, is_duplicate, is_section

Result = TypeVar("Result")
Rule = TypeVar("Rule", bound=Callable[[Any], Iterable[Problem]])

# The two passes of `examine`, as pydantic's validation context. The first finds every invalid field. If there
# are any, the second builds the settings from the valid ones, so that the rules can still run.
_FIND_ERRORS, _KEEP_VALID = "find errors", "keep valid fields"
_INVALID = object()


def rule(method: Rule) -> Rule:
    """Mark a method that yields problems across fields. Keys are relative to the model."""
    method.__dict__["is_rule"] = True
    return method


def run_rule(check: Callable[[], Iterable[Result]]) -> list[Result]:
    """Run a rule as far as it gets: a field that was itself refused is absent from the model."""
    found: list[Result] = []
    with contextlib.suppress(_InvalidField):
        for problem in check():
            found.append(problem)
    return found


class _InvalidField(Exception):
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
        return settings, only_errors(found)

    @classmethod
    def examine(cls, data: object) -> tuple[Self, list[Problem]]:
        """Like `inspect`, with the doubts among the problems."""
        problems: list[Problem] = []
        try:
            settings = cls.model_validate(data, context=_FIND_ERRORS, by_name=False)
        except ValidationError as error:
            problems = [explain(cls, details) for details in error.errors() if not is_duplicate(details)]
            settings = cls.model_validate(data, context=_KEEP_VALID, by_name=False)
        settings = settings._resolved()
        misread = {problem.path: problem for problem in misread_text(data)}
        # What else is wrong with such a value follows from that.
        others = (each for each in (*problems, *_broken_rules(settings)) if each.path not in misread)
        return settings, [*misread.values(), *others]

    def get_if_valid(self, name: str) -> Any:
        """A field, or None if `inspect` refused it. Reading a refused field directly ends the rule."""
        try:
            return getattr(self, name)
        except _InvalidField:
            return None

    def without_effect(self, names: Iterable[str], reason: str) -> Iterator[ConfigWarning]:
        """Those of the fields `names` that the stack file sets."""
        for name in sorted(self.model_fields_set.intersection(names)):
            yield ConfigWarning(to_camel(name), NOT_SHOWN, f"has no effect {reason}. Remove it.")

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for name, text in field_docstrings(cls).items():
            if field := cls.model_fields.get(name):
                properties.get(field.alias, properties.get(name, {}))["description"] = text
        return schema

    def _resolved(self) -> Self:
        """A model whose sections take something from one another returns a copy that has it."""
        return self

    def _own_problems(self) -> Iterator[Problem]:
        members = {name: value for base in type(self).__mro__[::-1] for name, value in vars(base).items()}
        for name, member in members.items():
            if isinstance(member, types.FunctionType) and member.__dict__.get("is_rule"):
                yield from run_rule(getattr(self, name))

    def __getattr__(self, name: str) -> Any:  # Only reached for what the instance lacks.
        if name in type(self).model_fields:
            raise _InvalidField(name)
        return super().__getattr__(name)  # type: ignore[misc]

    @model_validator(mode="before")
    @classmethod
    def _as_typed_by_people(cls, data: Any, info: ValidationInfo) -> Any:
        if info.context not in (_FIND_ERRORS, _KEEP_VALID):
            return data
        data = {} if data in (None, "") else data
        if not isinstance(data, Mapping):
            return data
        fields = {field.alias: field for field in cls.model_fields.values()}
        # An empty section means its defaults, any other empty value that the key is not set.
        data = {
            key: value.strip() if isinstance(value, str) and "\n" not in value else value
            for key, value in data.items()
            if value not in (None, "") or key not in fields or is_section(fields[key].annotation)
        }
        data = {key: {} if value is None else value for key, value in data.items()}
        if info.context == _FIND_ERRORS:
            return data
        required = {key: _INVALID for key, field in fields.items() if field.is_required()}
        return required | {key: value for key, value in data.items() if key in fields}

    @field_validator("*", mode="wrap")
    @classmethod
    def _validate_field(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            result = handler(value)
            if _switch_became_a_number(value, result):
                raise ValueError(SWITCH_FOR_A_NUMBER)
            return result
        except ValueError:
            if info.context == _KEEP_VALID:
                return _INVALID
            raise

    @model_validator(mode="after")
    def _apply_rules(self, info: ValidationInfo) -> Self:
        if info.context == _KEEP_VALID:
            valid_part = type(self).__new__(type(self))
            fields = {name: value for name, value in self if value is not _INVALID}
            valid_part.__setstate__(self.__getstate__() | {"__dict__": fields})
            return valid_part
        if info.context != _FIND_ERRORS and (problems := only_errors(self._own_problems())):
            raise Refusal(problems)
        return self


def _broken_rules(value: object, path: Key = ()) -> Iterator[Problem]:
    if isinstance(value, Settings):
        yield from (problem.under(*path) for problem in value._own_problems())
        for name, field in type(value).model_fields.items():
            yield from _broken_rules(value.get_if_valid(name), (*path, field.alias or name))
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
