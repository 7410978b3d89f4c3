"""Users' text on a plot."""

from typing import Any

from ..table import format_value


def as_label(value: Any, width: int = 50) -> str:
    """A label that Matplotlib will not read as mathematics."""
    text = format_value(value)
    return (text if len(text) <= width else text[: width - 3] + "...").replace(
        "$", r"\$"
    )
