"""The manual's pages, and the code blocks in them that tests run."""

import re
import textwrap
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """`page` is a path below docs/, or a whole one."""
    text = (CHECKOUT / "docs" / page).read_text()
    return [textwrap.dedent(code) for stated, code in BLOCK.findall(text) if stated == language]


def block(page, language, words):
    """The one block of that language that has `words` in it."""
    [code] = [code for code in blocks(page, language) if words in code]
    return code
