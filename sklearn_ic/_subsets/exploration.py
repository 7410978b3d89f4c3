"""One run of a subset search."""

from itertools import compress
from typing import Any

import numpy as np

from .._evaluation import RefitHistory
from .._fit.data import Data
from .._fit.glm import is_penalised
from .._fit.registry import class_name, entry_of
from .._fit.wrappers import innermost
from .._inference.linear import FinalFit
from .._linalg import Array
from .._selection.exploration import EstimatorExploration, Task
from .._selection.inputs import first_failure
from .._selection.results import Verdict
from .ledger import Ledger
from .offers import Offer
from .space import Space
from .strategies import explore


class SubsetExploration(EstimatorExploration):
    def __init__(
        self,
        estimator: Any,
        offer: Offer,
        space: Space,
        strategy: str,
        task: Task,
    ) -> None:
        self.estimator, self.offer, scorer = estimator, offer, offer.scorer()
        self.data, self.request = offer.data, task.request
        self.ledger = ledger = Ledger(scorer, task, int(space.kept.sum()))
        self.course = explore(strategy, ledger, space)
        # A backward walk passes through subsets above the cap; they are no candidates.
        self.rows = np.flatnonzero(ledger.masks.sum(axis=1) <= space.most)
        self.masks, self.outcome = ledger.masks[self.rows], ledger.outcome
        if len(self.rows) < len(ledger.masks):
            self.outcome = self.outcome.renumbered(self.rows)
        # The empty model is often a stand-in, which fits whatever is wrong with the rest.
        others, errors = np.flatnonzero(self.masks.any(axis=1)), self.outcome.errors
        if len(others) and len(errors) >= len(others) and errors.keys() >= set(others):
            raise first_failure(errors, self.data.X)
        names = offer.names
        self.offered_terms = tuple(compress(names, ~space.kept))
        self.subsets = [list(compress(names, mask)) for mask in self.masks.tolist()]
        self.candidates = [{"terms": subset} for subset in self.subsets]

    def model(self, index: int) -> Any:
        return self.offer.model(self.masks[index], self.scored_fit(index)[0])

    def member(self, index: int) -> Any:
        self.ledger.fit(int(self.rows[index]), is_member=True)
        return self.model(index)

    def scored_fit(self, index: int) -> tuple[Any, Data]:
        return self.ledger.fit(int(self.rows[index]))

    def history_of(self, indices: Array) -> tuple[RefitHistory, Array]:
        return self.ledger.history_of(self.rows[indices])

    def final_fit(self, index: int) -> FinalFit:
        return FinalFit(
            *self.scored_fit(index),
            self.offer.coded_names(self.masks[index]),
            has_own_scaler=class_name(self.estimator) == "LinearRegression",
            rows=self.ledger.scorer.coded_rows(self.masks[index]),
        )

    def offered_columns(self) -> list[str]:
        return self.offer.all_columns()

    def remarks(self, best: int) -> list[str]:
        if not any(
            entry_of(m).penalty for m in innermost(self.ledger.scorer.estimator)
        ):
            return []
        whole, data = self.scored_fit(best)
        model = innermost(whole)[0]
        if not (self.subsets[best] and is_penalised(model, data)):
            return []
        has_only_C = hasattr(model, "C") and not hasattr(model, "alpha")
        advice = "C=numpy.inf" if has_only_C else "alpha=0"
        return [
            "The coefficients are penalised, so they are shrunk towards zero. For "
            f"maximum-likelihood estimates, use an unpenalised model, as with {advice}."
        ]

    def columns(self) -> dict[str, Any]:
        return {"terms": self.subsets}

    def _is_optimal(self, verdict: Verdict, best: int) -> bool:
        """Whether no subset was skipped, failed, or was scored on only some splits."""
        fits, criterion = self.outcome.fits, verdict.criteria[verdict.key]
        is_held_out = verdict.key in self.outcome.estimates or bool(
            criterion and criterion.uses_holdout
        )
        is_partial = (fits.n_refits > 0) & (
            fits.n_refits < self.request.resampling.n_folds
        )
        return bool(
            self.course.is_optimal
            and best == verdict.ranking.best
            and not self.outcome.errors
            and not np.any(is_partial & (fits.awaits_df | is_held_out))
        )

    def attributes(self, verdict: Verdict, best: int) -> dict[str, Any]:
        weights = (verdict.results["weight"] @ self.masks).tolist()
        return {
            "best_terms_": self.subsets[best],
            "support_": self.offer.support(self.masks[best]),
            "input_names_": self.offer.input_names,
            "term_weights_": dict(zip(self.offer.names, weights, strict=True)),
            "is_optimal_": self._is_optimal(verdict, best),
            "strategy_": self.course.strategy,
            "paths_": {
                start: np.searchsorted(
                    self.rows, np.array(path)[np.isin(path, self.rows)]
                ).tolist()
                for start, path in self.course.paths.items()
            },
        }
