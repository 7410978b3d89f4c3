"""The sentences under a table of candidates."""

from collections import Counter
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.status import SET_ASIDE
from .._fit.summary import FitSummary
from .._linalg import Array
from ..criteria import BY_NAME
from ..table import format_value
from .labels import candidate_label


def flag_notes(results: Mapping[str, Any], rows: Array) -> list[str]:
    """What is wrong with the fits behind a table of coefficients."""
    status, reason = results["status"][rows], results["reason"][rows]
    return [
        ("The model is" if len(rows) == 1 else f"{count} of the models are")
        + f" flagged as {word}. {reason[np.argmax(status == word)]}"
        for word, count in Counter(status).items()
        if word != "ok"
    ]


def dependence_notes(unit: str) -> Iterator[str]:
    if unit != "rows":
        held_out = "Whole groups" if unit == "groups" else "The test rows of cv"
        yield f"{held_out} were held out. AIC, BIC and HQIC treat all rows as independent."


def agreement_notes(
    labels: Mapping[str, list[Any]], winners: Mapping[str, int]
) -> Iterator[str]:
    rows = dict.fromkeys(winners.values())
    if not labels or len(next(iter(labels.values()))) < 2:
        return
    if len(rows) == 1:
        yield f"AIC, BIC and HQIC agree on {candidate_label(labels, *rows)}."
    elif rows:
        picks = (
            f"{' and '.join(name.upper() for name in winners if winners[name] == row)}: "
            f"{candidate_label(labels, row)}"
            for row in rows
        )
        yield f"AIC, BIC and HQIC disagree. {'; '.join(picks)}."


def other_winner_notes(
    labels: Mapping[str, list[Any]],
    results: Mapping[str, Any],
    name: str,
    winners: Mapping[str, int],
) -> Iterator[str]:
    if len(set(winners.values())) != 1 or results["rank"][winners["aic"]] == 1:
        return
    best, criterion = int(results["rank"].argmin()), BY_NAME.get(name)
    if results["status"][best] == "ok" and results["reason"][best]:
        cause = "they leave out a model that fits its training rows so closely"
    elif "delta_se" in results:
        cause = "it is measured on held-out rows"
    elif criterion is None:
        cause = "it is not one of them"
    elif criterion.uses_holdout:
        cause = "it uses held-out rows, where they trust the family and df"
    elif results.get("c_hat", [1])[0] > 1:
        cause = "it allows for overdispersion, and they do not"
    elif criterion.prices_search:
        cause = "it also prices the search among the columns"
    else:
        cause = _OTHER_CAUSES.get(name, "it prices the degrees of freedom otherwise")
    yield f"By {name}, {candidate_label(labels, best)} wins instead, because {cause}."


_OTHER_CAUSES = {
    **dict.fromkeys(
        ("aicc", "aicc_leverage", "qaicc"), "it corrects for the small sample"
    ),
    "icl": "it also prices the overlap of the components",
}


def basis_notes(fits: FitSummary, data: Data, c_hat: float | None) -> list[str]:
    """n, the family, the reading of the weights, and c-hat."""
    scored = np.flatnonzero(fits.is_scored)
    if not len(scored):
        return [f"n = {data.n_rows:,}. The models have no likelihood."]
    n, families = fits.n_obs[scored[0]], list(dict.fromkeys(fits.family[scored]))
    more = f"; and {len(families) - 4} more" if len(families) > 4 else ""
    lead = "Family" if len(families) == 1 else "Families"
    parts = [f"n = {n:,.10g}.", f"{lead}: {'; '.join(families[:4])}{more}."]
    if data.sample_weight is not None:
        parts.append(_WEIGHT_READINGS[fits.weight_type[scored[0]]])
    if c_hat is not None:
        parts.append(f"The overdispersion c-hat is {c_hat:.2f}.")
    return [" ".join(parts)]


_WEIGHT_READINGS = {
    "frequency": "Weights were read as frequencies, so n is their sum.",
    "precision": "Weights were read as precisions or exposures, so n counts the rows.",
}


def near_best_notes(
    labels: Mapping[str, list[Any]], results: Mapping[str, Any], order: Array
) -> Iterator[str]:
    if "delta_se" in results:
        is_near = results["delta"] <= results["delta_se"]
        is_near &= ~np.isin(results["status"], SET_ASIDE)
        lead = "Within one standard error of the best"
    else:  # through the weights, which are on the scale of -2 LL for every criterion
        is_near = results["weight"] >= results["weight"][order[0]] / np.e
        lead = "Within 2 of the best, so about as well supported"
    near = [row for row in order[1:] if is_near[row]]
    if near:
        named = "; ".join(candidate_label(labels, row) for row in near[:3])
        more = f"; and {len(near) - 3} more" if len(near) > 3 else ""
        yield f"{lead}: {named}{more}."


def edge_notes(results: Mapping[str, Any], criterion: str, best: int) -> Iterator[str]:
    """Name each numeric range that ends at the winner while the criterion falls."""
    margin, trend = 1e-6, "criterion is still falling"
    if "delta_se" in results:  # a metric has the scale of its standard error
        error = np.nan_to_num(results[f"{criterion}_se"][best])
        margin, trend = 0.01 * error, "score is still improving"
    for name, value in results["params"][best].items():
        if not _is_number(value) or not 0 < abs(value) < np.inf:
            continue
        rivals: dict[float, float] = {}
        for params, delta in zip(results["params"], results["delta"], strict=True):
            if _is_number(params.get(name)) and np.isfinite(delta):
                rivals[params[name]] = min(delta, rivals.get(params[name], np.inf))
        ordered = sorted(rivals)
        # Counts such as a degree or a depth have nowhere to go below one.
        is_floor = (
            value == 1
            and isinstance(value, int | np.integer)
            and name.endswith(_COUNTS)
        )
        if len(ordered) < 2 or value not in (ordered[0], ordered[-1]) or is_floor:
            continue
        side, inner = (
            ("lower", ordered[1]) if value == ordered[0] else ("upper", ordered[-2])
        )
        is_at_limit = (name.endswith("ratio") and value == 1) or (
            side == "upper"
            and any(_is_unlimited(p.get(name, 0)) for p in results["params"])
        )
        if rivals[inner] > rivals[value] + margin and not is_at_limit:
            yield (
                f"The best {name}, {format_value(value)}, is at the {side} edge of the "
                f"grid and the {trend}: extend the range."
            )


_COUNTS = (
    "degree",
    "depth",
    "components",
    "clusters",
    "neighbors",
    "leaf",
    "estimators",
    "k",
)


def _is_unlimited(value: Any) -> bool:
    """As in ``max_depth=None`` or ``k="all"``."""
    return value is None or (isinstance(value, str) and value == "all")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def status_notes(results: Mapping[str, Any]) -> Iterator[str]:
    status = results["status"]
    for word, count in Counter(status).items():
        if word != "ok":
            verb = "set aside" if word in SET_ASIDE else "flagged"
            reason = results["reason"][np.argmax(status == word)]
            yield f"{count} {verb} as {word}. {reason[:300]}"
    if meaningless := int(np.sum((status == "ok") & (results["reason"] != ""))):
        yield (
            f"{meaningless} of {len(status)} candidates fit their training rows too closely "
            "for AIC, BIC and HQIC, which leave them out. Held-out rows judge them as usual."
        )
    if n_refits := int(np.sum(results["n_refits"])):
        yield (
            f"{np.count_nonzero(results['n_refits'])} of {len(status)} candidates were "
            f"refitted without some rows, {n_refits} times in all."
        )
    if estimated := int(np.sum(results["df_method"] == "estimated")):
        yield f"df is estimated for {estimated} of {len(status)} candidates."
