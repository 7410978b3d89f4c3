"""What a table calls each candidate."""

from collections.abc import Mapping
from typing import Any

from ..table import format_value


def candidate_columns(results: Mapping[str, Any]) -> dict[str, list[Any]]:
    """What tells the candidates apart: their terms, their names, or their parameters."""
    if has_model_names(results):
        return {"model": list(results["model"])}
    if "terms" in results:
        return {
            "terms": [
                " + ".join(map(str, terms)) or "(none)" for terms in results["terms"]
            ]
        }
    return parameter_values(results)


def has_model_names(results: Mapping[str, Any]) -> bool:
    return "model" in results and results["model"].dtype == object


def parameter_values(results: Mapping[str, Any]) -> dict[str, list[Any]]:
    names = [key.removeprefix("param_") for key in results if key.startswith("param_")]
    return {
        name: [params.get(name, "") for params in results["params"]] for name in names
    }


def candidate_label(labels: Mapping[str, list[Any]], row: int) -> str:
    if list(labels) in (["terms"], ["model"]):
        return str(next(iter(labels.values()))[row])
    cells = ((name, format_value(column[row])) for name, column in labels.items())
    return ", ".join(f"{name}={text}" for name, text in cells if text) or "the defaults"
