"""Finds text that reaches the program in another form than its writer meant."""

import re
from collections.abc import Iterator

from eks_platform_core.keys import Key, walk

from ..problems import NOT_SHOWN, Problem

BOOL_FOR_NUMBER = "is a switch, where a number belongs. Write the number, or remove it."

_GO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)? [+-]\d{4} \S+")
_DOUBLE = "\u201c\u201d\u201e\u00ab\u00bb\u2039\u203a\u300c\u300d\uff02"
_SINGLE = "\u2018\u2019\u201a"
# A comma in a list splits a pair of quotes, so an opening one counts alone, unless it may be an apostrophe.
_IN_TYPOGRAPHIC_QUOTES = re.compile(
    rf'[{_DOUBLE}]([^{_DOUBLE}]+|[^{_DOUBLE}]*[{_DOUBLE}])|"[^{_DOUBLE}"]*[{_DOUBLE}]'
    rf"|[{_SINGLE}].*[{_SINGLE}']|[\u2018\u201a][^\u2019]+"
)


def misread_text(value: object, path: Key = ()) -> Iterator[Problem]:
    """Checks every key and every value in `value`."""
    for key, item in ((path, value), *walk(value, path)):
        for text in (key[-1] if key != path else None, item):
            if not isinstance(text, str) or "\n" in text.strip():
                continue
            if _GO_TIMESTAMP.fullmatch(text.strip()):
                fix = "Write the date in quotes, as you mean it."
                yield Problem(key, NOT_SHOWN, f"is what Pulumi makes of a date with no quotes. {fix}")
            elif _IN_TYPOGRAPHIC_QUOTES.fullmatch(text.strip()):
                message = 'is in typographic quotes, which become part of it. Use plain ones ("), or none.'
                yield Problem(key, NOT_SHOWN, message)
