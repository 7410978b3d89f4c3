"""Read a formula with formulaic, and write its terms as text again."""

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard

lazy from formulaic import Formula as Parsed
lazy from formulaic import SimpleFormula
lazy from formulaic.errors import FormulaicError

#: formulaic's classes of these names. A formula is a sequence of terms.
type Factor = Any
type Term = Any
type Formula = Any

_STRING_OR_BACKTICKS = r"""'(\\.|[^'])*'|"(\\.|[^"])*"|`(?P<name>[^`]*)`"""
#: For a formula that is refused, by a pattern in it.
_ADVICE = {
    "~": "Give only the right-hand side; the response is y.",
    r"\|": "For a random intercept, name its column in groups=.",
    r"offset\(": "Give an offset in offset=.",
    r"(?<!\w)\.(?!\w)": "For every column, pass formula=None.",
}


def require_stats_extra() -> None:
    try:
        import formulaic  # noqa: F401
        import statsmodels  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "FormulaRegressor needs formulaic and statsmodels: "
            'pip install "sklearn_ic[stats]".'
        ) from error


def parse(text: str) -> Formula:
    """The terms of a right-hand side, from the lowest order up. Nothing is evaluated."""
    require_stats_extra()

    try:
        # formulaic would take a column of this name for the intercept.
        formula, cause = Parsed(text.replace("`1`", "Q('1')")), ""
    except (FormulaicError, SyntaxError) as error:
        formula, cause = None, f" {str(error).splitlines()[0]}"
    nodes = [] if not isinstance(formula, SimpleFormula) else _nodes(formula)
    if not isinstance(formula, SimpleFormula) or any(
        _calls(n, "offset") for n in nodes
    ):
        advice = next(
            (hint for sign, hint in _ADVICE.items() if re.search(sign, text)), ""
        )
        raise ValueError(f"Cannot read the formula {text!r}.{cause} {advice}".strip())
    if any(isinstance(node, ast.BitXor) for node in nodes):
        raise ValueError(
            f"Inside a function of {text!r}, ^ would be Python's exclusive or. Write a power as **."
        )
    return formula


def _factors(terms: Iterable[Term]) -> list[Factor]:
    return [factor for term in terms for factor in term.factors]


def _is_python(factor: Factor) -> bool:
    return bool(factor.eval_method.value == "python")


def _expression(factor: Factor) -> ast.expr:
    """A factor's Python code, with each `name` in backticks as the call Q('name')."""
    code = re.sub(
        _STRING_OR_BACKTICKS,
        lambda found: found[0] if found["name"] is None else f"Q({found['name']!r})",
        factor.expr,
    )
    return ast.parse(code, mode="eval").body


def _nodes(terms: Iterable[Term]) -> list[ast.AST]:
    return [
        n for f in _factors(terms) if _is_python(f) for n in ast.walk(_expression(f))
    ]


def _calls(node: ast.AST, function: str) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == function


def _quoted_name(node: ast.AST) -> str | None:
    if _calls(node, "Q") and node.args and isinstance(node.args[0], ast.Constant):
        return str(node.args[0].value)
    return None


def is_intercept(term: Term) -> bool:
    return bool(term.degree == 0)


def quoted(name: str) -> str:
    """The text by which a formula refers to a column, whatever its name holds."""
    if name.isidentifier():
        return name
    if re.fullmatch(r"[^`\\]+", name) and name.isprintable() and name != "1":
        return f"`{name}`"
    escaped = (c if c.isalnum() else f"\\U{ord(c):08x}" for c in name)
    return f"Q('{''.join(escaped)}')"


def _looked_up(factor: Factor) -> str | None:
    """The column that a factor is, if it is no more than that."""
    if factor.eval_method.value == "lookup":
        return str(factor.expr)
    return _quoted_name(_expression(factor)) if _is_python(factor) else None


def text_of(term: Term) -> str:
    """Text that parses to this term."""

    def of_factor(factor: Factor) -> str:
        if (name := _looked_up(factor)) is not None:
            return quoted(name)
        is_bare = not _is_python(factor) or (
            isinstance(_expression(factor), ast.Call) and factor.expr[0].isidentifier()
        )
        return str(factor.expr) if is_bare else f"{{{factor.expr}}}"

    return ":".join(map(of_factor, term.factors))


def label_of(term: Term, text: str | None = None) -> str:
    """The term's name in a table, or that of its column `text`: with no quoting."""
    label = ":".join(f.expr for f in term.factors) if text is None else text
    for factor in term.factors:
        if (name := _looked_up(factor)) is not None:
            label = label.replace(factor.expr, name)
    return label


def inputs_of(terms: Iterable[Term], names: Sequence[str]) -> list[str]:
    """Those of the columns `names` that the terms read, then any that they lack."""
    terms = list(terms)
    nodes = _nodes(terms)
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    named = {*map(_looked_up, _factors(terms)), *map(_quoted_name, nodes)}
    read = named | {
        n.id for n in nodes if isinstance(n, ast.Name) and n not in functions
    }
    absent = sorted(name for name in named.difference(names) if name is not None)
    return [name for name in names if name in read] + absent


def bare_columns(term: Term) -> list[str]:
    """The columns that are factors of the term as they stand."""
    return [name for name in map(_looked_up, term.factors) if name is not None]


def as_factors(term: Term) -> list[str]:
    """The columns that the term reads as levels, as with C(a)."""
    calls = (n for n in _nodes([term]) if _calls(n, "C") or _calls(n, "factor"))
    given = (
        getattr(a, "id", None) or _quoted_name(a) for c in calls for a in c.args[:1]
    )
    return [name for name in given if name is not None]
