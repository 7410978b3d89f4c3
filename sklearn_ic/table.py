"""The tables of candidates and of coefficients, and their written forms."""

import html
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

_WIDEST_CELL = 60
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
}


def format_value(value: Any) -> str:
    """Write a parameter's value briefly, on one line and without control codes."""
    text = f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
    return "".join(
        char if char.isprintable() else " " for char in " ".join(text.split())
    )


class Table(ABC):
    """Named columns with notes under them.

    ``table["name"]`` gives a column and ``len(table)`` the number of rows. The exports
    hold all the rows, unless given `max_rows`.

    Attributes
    ----------
    columns : dict
        Each column by name.
    notes : list of str
        The sentences under the table.
    """

    #: How many rows printing shows, and whether HTML has the first in bold.
    _n_shown, _is_ranked = 60, False

    def __init__(self, columns: Mapping[str, Any], notes: Sequence[str] = ()) -> None:
        self.columns, self.notes = dict(columns), list(notes)

    @abstractmethod
    def _number_format(self, name: str) -> str: ...

    @abstractmethod
    def _lead(self, shown: str) -> list[str]:
        """Any sentence before the notes. `shown` says how many rows are, if not all."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __repr__(self) -> str:
        return self.to_text(self._n_shown)

    def _repr_html_(self) -> str:
        return self.to_html(self._n_shown)

    def _is_measure(self, name: str) -> bool:
        column = self.columns[name]
        return isinstance(column, np.ndarray) and column.dtype.kind in "if"

    def _rows(self, max_rows: int | None) -> list[list[str]]:
        """The header and the rows, as text."""

        def cells(name: str, column: Any) -> list[str]:
            if not self._is_measure(name) or name == "rank":
                return [format_value(name), *map(format_value, column)]
            style = self._number_format(name)
            text = (
                "" if np.isnan(v) else format(v, style if abs(v) < 1e9 else ".3g")
                for v in column
            )
            return [format_value(name), *text]

        written = (
            cells(name, column[:max_rows]) for name, column in self.columns.items()
        )
        return [list(row) for row in zip(*written, strict=True)]

    def _sentences(self, max_rows: int | None) -> list[str]:
        cut = max_rows is not None and max_rows < len(self)
        shown = f"showing {max_rows} of {len(self)} rows" if cut else ""
        return [format_value(note) for note in (*self._lead(shown), *self.notes)]

    def to_text(self, max_rows: int | None = None) -> str:
        """Return the table as aligned plain text."""
        rows = [
            [
                cell if len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 3] + "..."
                for cell in row
            ]
            for row in self._rows(max_rows)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        align = [str.rjust if self._is_measure(name) else str.ljust for name in self]
        lines = [
            "  ".join(
                pad(cell, width)
                for cell, pad, width in zip(row, align, widths, strict=True)
            ).rstrip()
            for row in rows
        ]
        notes = (
            textwrap.fill(note, 100, subsequent_indent="  ")
            for note in self._sentences(max_rows)
        )
        return "\n".join([*lines, "", *notes])

    def to_html(self, max_rows: int | None = None) -> str:
        """Return the table as HTML, with the best of ranked rows in bold."""

        def escape(text: str) -> str:
            # Notebooks typeset what stands between dollar signs.
            return html.escape(text).replace("$", "<span>$</span>")

        def line(row: list[str], tag: str, style: str = "") -> str:
            sides = ("right" if self._is_measure(name) else "left" for name in self)
            cells = (
                f'<{tag} style="text-align:{side};padding:2px 8px">{escape(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr{style}>{''.join(cells)}</tr>"

        header, *rows = self._rows(max_rows)
        body = "".join(
            line(row, "td", ' style="font-weight:bold"' * (self._is_ranked and i == 0))
            for i, row in enumerate(rows)
        )
        notes = "<br>".join(map(escape, self._sentences(max_rows)))
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table>'
            f"<thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table><p>{notes}</p></div>"
        )

    def to_markdown(self, max_rows: int | None = None) -> str:
        """Return the table as Markdown."""

        def escape(text: str) -> str:
            # A lone underscore inside a word is not markup, and is common in names.
            marked = re.sub(
                r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text
            )
            return html.escape(marked, quote=False)

        header, *rows = ([escape(cell) for cell in row] for row in self._rows(max_rows))
        rule = ["--:" if self._is_measure(name) else ":--" for name in self]
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n".join([*lines, "", *map(escape, self._sentences(max_rows))])

    def to_latex(self, max_rows: int | None = None) -> str:
        """Return a LaTeX ``tabular`` that needs no package; the notes are comments."""

        def escape(text: str) -> str:
            return text.translate(str.maketrans(_LATEX))

        header, *rows = (
            " & ".join(map(escape, row)) + r" \\" for row in self._rows(max_rows)
        )
        sides = "".join("r" if self._is_measure(name) else "l" for name in self)
        notes = (f"% {escape(note)}" for note in self._sentences(max_rows))
        body = [r"\hline", header, r"\hline", *rows, r"\hline"]
        return "\n".join(
            [rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}", *notes, ""]
        )

    def to_pandas(self) -> Any:
        """Return the table as a ``pandas.DataFrame``, with unrounded numbers."""
        import pandas as pd

        return pd.DataFrame(self.columns)


class ICTable(Table):
    """Candidates from best to worst, with notes on the result.

    ``search.summary()`` and :func:`compare_models` return one. Printing shows the
    first 15 rows.

    Attributes
    ----------
    columns : dict
        Each column by name, in rank order.
    criterion : str
        The criterion that the ranks, `delta` and `weight` refer to.
    notes : list of str
        The sentences under the table.
    metrics : sequence of str
        The columns that are metrics. If one is the `criterion`, ``se`` is its
        standard error, and ``delta_se`` that of its difference from the best.
    """

    metrics: Sequence[str] = ()
    _n_shown, _is_ranked = 15, True

    def __init__(
        self,
        columns: Mapping[str, Any],
        criterion: str,
        notes: Sequence[str] = (),
        metrics: Sequence[str] = (),
    ) -> None:
        super().__init__(columns, notes)
        self.criterion, self.metrics = criterion, list(metrics)

    def _number_format(self, name: str) -> str:
        if name == "weight":
            return ".3f"
        name = self.criterion if name in ("delta", "se", "delta_se") else name
        finite = self.columns[name][np.isfinite(self.columns[name])]
        if name in self.metrics:  # four digits of the best row's value
            size = next(iter(np.abs(finite[finite != 0])), 1.0)
            return (
                f".{max(3 - int(np.floor(np.log10(size))), 0)}f"
                if size > 1e-4
                else ".3g"
            )
        # Only a criterion in the target's units, such as GCV, can be tiny throughout.
        largest = np.abs(finite).max(initial=0)
        return ".2f" if largest == 0 or largest >= 0.1 else ".3g"

    def _lead(self, shown: str) -> list[str]:
        return [f"Ranked by {self.criterion}{'; ' * bool(shown)}{shown}."]


class CoefficientTable(Table):
    """One row a coefficient. ``coefficients()`` of a search or an average returns one.

    Its columns are ``term``, ``estimate``, ``std_error``, ``lower`` and ``upper``. An
    average adds ``importance``, and a model of several outputs or classes ``output``.
    Printing shows the first 60 rows.
    """

    def _number_format(self, name: str) -> str:
        """Three decimals, or up to six where the smallest error needs them."""
        if name == "importance":
            return ".2f"
        errors = self.columns["std_error"]
        sizes = np.abs(np.where(errors > 0, errors, self.columns["estimate"]))
        smallest = sizes[sizes > 0].min(initial=1.0)
        decimals = max(1 - int(np.floor(np.log10(smallest))), 3)
        return f".{decimals}f" if decimals <= 6 else ".4g"

    def _lead(self, shown: str) -> list[str]:
        return [f"{shown.capitalize()}."] * bool(shown)
