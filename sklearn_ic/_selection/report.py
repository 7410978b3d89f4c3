"""From results to a ranked table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._linalg import Array
from ..criteria import CLASSICAL
from ..table import ICTable
from .labels import candidate_columns
from .notes import (
    agreement_notes,
    dependence_notes,
    edge_notes,
    near_best_notes,
    other_winner_notes,
    status_notes,
)


def search_table(search: Any) -> ICTable:
    results = search.cv_results_
    best = getattr(search, "best_index_", int(results["rank"].argmin()))
    remarks = [
        *dependence_notes(search.holdout_unit_),
        *edge_notes(results, search.criterion_, best),
    ]
    if getattr(search, "strategy_", "exhaustive") != "exhaustive":
        remarks.append(
            "Weights and agreement refer only to the subsets that were listed."
        )
    if not getattr(search, "is_optimal_", True):
        remarks.append("The search was not exact, so a better subset may exist.")
    return ranked_table(
        candidate_columns(results),
        results,
        search.criterion_,
        search.winners_,
        remarks,
        search.remarks_,
    )


_WEIGHTINGS = {
    "akaike": "The weights are Akaike's.",
    "stacking": "The weights are those of stacking, which suit prediction.",
    "auto": "The weights suit prediction; for Akaike's, pass weights='akaike'.",
}


def average_table(search: Any, indices: Array, weights: Array, method: str) -> ICTable:
    """The rows of a search's table that are an average's members, with its weights."""
    results, whole = search.cv_results_, search_table(search)
    order = np.argsort(results["rank"], kind="stable")
    shares = np.bincount(indices, weights, len(order))[order]
    rows = np.flatnonzero(shares)
    columns = {
        name: column[rows]
        if isinstance(column, np.ndarray)
        else [column[i] for i in rows]
        for name, column in (whole.columns | {"weight": shares}).items()
    }
    columns["status"] = columns.pop("status")
    notes = [
        f"The average has {len(rows)} of the {len(order)} candidates. {_WEIGHTINGS[method]}",
        *dependence_notes(search.holdout_unit_),
        *status_notes(results),
        *search.remarks_,
    ]
    return ICTable(columns, whole.criterion, notes, whole.metrics)


def metric_names(results: Mapping[str, Any]) -> list[str]:
    """The columns of held-out metrics, which alone have standard errors."""
    return [name for name in results if f"{name}_se" in results and name != "delta"]


def is_greater_better(results: Mapping[str, Any], name: str) -> bool:
    """Whether a column is a metric that has the sign of its ``mean_test_`` column."""
    if name not in metric_names(results):
        return False
    scores = (v for key, v in results.items() if key.startswith("mean_test_"))
    known = ~np.isnan(results[name])
    return any(np.array_equal(score[known], results[name][known]) for score in scores)


def _measures(results: Mapping[str, Any], criterion: str) -> dict[str, Array]:
    """The columns of numbers, and the status. A deciding metric stands before `delta`."""
    metrics = metric_names(results)
    in_use = [
        k.removeprefix("mean_test_") for k in results if k.startswith("mean_test_")
    ]
    names = ["df", "log_likelihood", *(c.name for c in CLASSICAL), *in_use]
    names += [name for metric in metrics for name in (f"train_{metric}", metric)]
    if criterion in metrics:
        names = [name for name in names if name != criterion]
    measures = {name: results[name] for name in (*names, criterion) if name in results}
    if criterion not in measures:
        measures[criterion] = results[f"mean_test_{criterion}"]
    if criterion in metrics:
        measures["se"] = results[f"{criterion}_se"]
    last = ("delta", "delta_se" if criterion in metrics else "weight", "status")
    return measures | {name: results[name] for name in last}


def ranked_table(
    labels: dict[str, list[Any]],
    results: Mapping[str, Any],
    criterion: str,
    winners: Mapping[str, int],
    remarks: list[str],
    basis: list[str],
) -> ICTable:
    """`remarks` are on the choice, and `basis` on how the likelihood was formed."""
    order = np.argsort(results["rank"], kind="stable")
    measures = _measures(results, criterion)
    columns: dict[str, Any] = {"rank": results["rank"][order]}
    for name, column in labels.items():
        columns[f"param_{name}" if name in measures or name == "rank" else name] = [
            column[i] for i in order
        ]
    columns |= {name: column[order] for name, column in measures.items()}
    notes = [
        *agreement_notes(labels, winners),
        *other_winner_notes(labels, results, criterion, winners),
        *near_best_notes(labels, results, order),
        *remarks,
        *status_notes(results),
        *basis,
    ]
    held_out = metric_names(results)
    metrics = [name for name in measures if name.removeprefix("train_") in held_out]
    return ICTable(columns, criterion, notes, metrics)
