"""Read the `scoring` and `refit` arguments, and rank an outcome by each entry."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._evaluation import Outcome, Request
from .._fit.report import Needs
from .._fit.resampling import Resampling
from .._fit.status import Tier
from .._fit.summary import FitSummary
from .._metrics import Metric
from .._metrics.scorers import PredictionScorer
from ..criteria import BY_NAME, LOO, Criterion, ExtendedLOO
from ..exceptions import UnsupportedEstimatorError
from .default import DEFAULTS, default_criterion, shared_default
from .entries import AUTO, HeldOut, entry_name, is_ic_scorer, read_one
from .ranking import Ranking, by_criterion, by_metric, by_score


@dataclass
class Scoring:
    """The criteria and scorers of a search, under their keys in ``cv_results_``."""

    entries: dict[str, Any]
    multimetric: bool
    refit: Any

    @classmethod
    def read(cls, scoring: Any, refit: Any, has_cv: bool = False) -> Scoring:
        """With `cv`, every callable is measured on held-out rows."""
        if not (isinstance(refit, bool | np.bool_ | str) or callable(refit)):
            raise TypeError(
                f"refit must be a bool, a scorer's name or a callable; got {refit!r}."
            )
        multimetric = isinstance(scoring, Mapping | list | tuple | set)
        read = partial(read_one, has_cv=has_cv)
        if isinstance(scoring, Mapping):
            entries = {key: read(value) for key, value in scoring.items()}
        elif multimetric:
            entries = {entry_name(entry): entry for entry in map(read, scoring)}
        else:
            entries = {"score": read(scoring)}
        if not entries or (multimetric and len(entries) < len(scoring)):
            raise ValueError(
                "scoring must hold at least one entry and no name twice; "
                f"use a dict to name each. Got {scoring!r}."
            )
        if isinstance(refit, str):
            refit = next(
                (key for key in entries if refit.lower() == key.lower()), refit
            )
        if (
            multimetric
            and isinstance(refit, str)
            and refit.lower() == "vote"
            and refit not in entries
        ):
            refit, entries["vote"] = "vote", BY_NAME["vote"]
        if BY_NAME["vote"] in entries.values():
            entries |= {
                name: BY_NAME[name]
                for name in ("aic", "bic", "hqic")
                if name not in entries
            }
        return cls(entries, multimetric, refit)

    def with_default(self, default: Criterion | None, is_exchangeable: bool) -> Scoring:
        """Fix what "auto" means, if the candidates do not decide that, and check `refit`."""
        if not is_exchangeable:
            self.check_suits_dependent_rows()
            default = ExtendedLOO() if default and default.prices_search else LOO()
        entries = {
            key: default if default and isinstance(entry, str) else entry
            for key, entry in self.entries.items()
        }
        refit = self.refit
        if not self.multimetric and isinstance(refit, str) and refit.lower() == AUTO:
            refit = True
        fixed = replace(self, entries=entries, refit=refit)
        # A lone callable may return a dict, whose keys are not known yet.
        is_open = self.scorers or any(
            not isinstance(scorer, PredictionScorer) for scorer in self.metrics.values()
        )
        if self.multimetric or not is_open:
            fixed.deciding(list(entries))
        return fixed

    @property
    def on_all_rows(self) -> list[str]:
        """The criteria that were asked for by name, and read the fit to all the rows."""
        return [
            entry_name(entry)
            for entry in self.entries.values()
            if (isinstance(entry, Criterion) and not isinstance(entry, LOO))
            or is_ic_scorer(entry)
        ]

    def check_suits_dependent_rows(self) -> None:
        if names := self.on_all_rows:
            raise ValueError(
                f"scoring={names[0]!r} is computed from the fit to all the rows and treats "
                "them as independent, so it cannot respect groups or the splits of this cv. "
                "Use scoring='auto' or a metric; AIC and BIC are still in the table. If "
                "the rows are independent, leave out groups and cv."
            )

    @property
    def scorers(self) -> dict[str, Callable[..., Any]]:
        """The callables that are given the fit to all the rows."""
        return {
            key: entry
            for key, entry in self.entries.items()
            if not isinstance(entry, str | Criterion | HeldOut)
        }

    @property
    def metrics(self) -> dict[str, Callable[..., Any]]:
        return {k: e.scorer for k, e in self.entries.items() if isinstance(e, HeldOut)}

    @property
    def callables(self) -> dict[str, Callable[..., Any]]:
        return self.scorers | self.metrics

    @property
    def plain_scorers(self) -> list[str]:
        """The keys of the `scorers` that this package did not make."""
        return [key for key, entry in self.scorers.items() if not is_ic_scorer(entry)]

    @property
    def score_key(self) -> str | None:
        """The key of the metric that decides, and so gives ``score()``, if one does."""
        key = self.deciding(list(self.entries)) if self.multimetric else "score"
        return key if key in self.metrics else None

    def criteria(self) -> Iterator[Criterion]:
        """Every criterion that could be called on."""
        for entry in self.entries.values():
            if isinstance(entry, str):
                yield from DEFAULTS
            elif isinstance(entry, Criterion):
                yield entry

    @property
    def uses_holdout(self) -> bool:
        return any(criterion.uses_holdout for criterion in self.criteria())

    def request(
        self,
        resampling: Resampling,
        params: Mapping[str, Mapping[str, Any]],
        train_scores: bool,
        raise_errors: bool,
    ) -> Request:
        """What to compute for each candidate. `params` holds each scorer's arguments."""
        criteria = list(self.criteria())
        named = [e for e in self.entries.values() if isinstance(e, Criterion)]
        asked = {need for criterion in named for need in criterion.needs}
        needs = Needs(
            frozenset(need for criterion in criteria for need in criterion.needs),
            self.uses_holdout,
            each_fit=bool(self.metrics),
            dependent=None if resampling.is_exchangeable else resampling,
            for_default={
                need: criterion.name
                for criterion in DEFAULTS
                for need in criterion.needs
                if need not in asked
            },
        )
        return Request(
            needs,
            resampling,
            {
                k: partial(scorer, **params.get(k, {}))
                for k, scorer in self.scorers.items()
            },
            {
                key: Metric(key, scorer, params.get(key, {}), resampling, raise_errors)
                for key, scorer in self.metrics.items()
            },
            train_scores,
            raise_errors=raise_errors,
            likelihood_optional=not criteria,
        )

    def holdout_criterion(self, fits: FitSummary) -> Criterion | None:
        """The first criterion that reads the held-out deviance of these candidates."""
        resolved = (
            shared_default(fits) if isinstance(entry, str) else entry
            for entry in self.entries.values()
        )
        return next(
            (c for c in resolved if isinstance(c, Criterion) and c.uses_holdout), None
        )

    def is_overruled(self, fits: FitSummary) -> bool:
        """Whether "auto" is asked for, and has given way to the held-out deviance."""
        is_asked = any(isinstance(entry, str) for entry in self.entries.values())
        return is_asked and default_criterion(fits) != shared_default(fits)

    def deciding(self, keys: list[str]) -> str:
        """The key whose ranking fills `delta` and `weight`."""
        if isinstance(self.refit, str) and self.refit in keys:
            return self.refit
        if "score" in keys and not self.multimetric:
            name = entry_name(self.entries["score"])
            if not isinstance(self.refit, str) or self.refit.lower() == name:
                return "score"
        elif callable(self.refit) or not self.refit:
            return keys[0]
        raise ValueError(
            f"refit={self.refit!r} does not say which scorer decides. With multi-metric "
            f"scoring it must be one of {keys}, 'vote', a callable, or False."
        )

    def leaders(self, outcome: Outcome, count: int) -> set[int]:
        """The best few candidates under each criterion that could decide."""
        if not self.refit:
            return set()
        fits = outcome.fits
        criteria = (
            default_criterion(fits) if isinstance(entry, str) else entry
            for entry in self.entries.values()
        )
        rankings = [by_criterion(c, fits) for c in criteria if isinstance(c, Criterion)]
        rankings += _score_rankings(outcome).values()
        best = (
            row
            for ranking in rankings
            for row in np.argsort(ranking.rank, kind="stable")[:count]
            if ranking.tier[row] < Tier.FAILED
        )
        return {int(outcome.indices[row]) for row in best}

    def rank(self, outcome: Outcome) -> dict[str, tuple[Criterion | None, Ranking]]:
        fits, scored = outcome.fits, _score_rankings(outcome)
        ranked: dict[str, tuple[Criterion | None, Ranking]] = {}
        for key, entry in self.entries.items():
            criterion = default_criterion(fits) if isinstance(entry, str) else entry
            if not isinstance(criterion, Criterion):
                ranked |= {key: (None, scored.pop(key))} if key in scored else {}
                continue
            ranking = by_criterion(criterion, fits)
            missing = np.isnan(ranking.values) & fits.is_scored
            if missing.any():
                raise UnsupportedEstimatorError(
                    f"The criterion {criterion.name!r} is not defined for {missing.sum()} "
                    f"of the {len(missing)} models; see sklearn_ic.criteria for what it suits."
                )
            ranked[key] = criterion, ranking
        return ranked | {key: (None, ranking) for key, ranking in scored.items()}

    def deciding_ranking(self, outcome: Outcome) -> Ranking | None:
        """None if the only scorer is a callable, and every fit failed."""
        ranked = self.rank(outcome)
        return ranked[self.deciding(list(ranked))][1] if ranked else None


def _score_rankings(outcome: Outcome) -> dict[str, Ranking]:
    fits = outcome.fits
    return {name: by_score(column, fits) for name, column in outcome.scores.items()} | {
        name: by_metric(column, fits) for name, column in outcome.estimates.items()
    }
