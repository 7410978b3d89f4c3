"""Race the candidates with no closed form, and the best of each team that has one.

A closed form predicts from n - 1 rows and a refit from four fifths, so the two are
never compared. A team has one kind of closed form, and one held-out loss. Its other
members keep their distance from its best.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from .._evaluation import DevianceRace, MetricRace, Race, RefitHistory
from .._fit.status import Tier, tiers
from .._fit.summary import FitSummary, take
from .._linalg import Array
from .._metrics import Estimate
from ..criteria import Criterion
from ..families import AsymmetricLaplace, Categorical, Huber
from .ranking import by_criterion, by_metric

#: Each team's members, under the index of its best.
Teams = dict[int, Array]
#: The families that a race may replace with one for all its entrants.
_OWN_TEAM = (Categorical, AsymmetricLaplace, Huber)


def _raced[R: Race](
    history: RefitHistory,
    refitted: list[int],
    groups: list[list[int]],
    best_of: Callable[[Array], int],
    race_of: Callable[[list[int]], R],
) -> tuple[R, Teams]:
    """If the refit of a team's best fails, its next best takes that place."""
    while True:
        left = (
            np.setdiff1d(group, list(history.errors)).astype(int) for group in groups
        )
        teams = {int(team[best_of(team)]): team for team in left if len(team)}
        alive = sorted([*refitted, *teams])
        race = race_of(alive)
        # Where one round tells little, a whole team's scores must not rest on it.
        if race.is_noisy:
            leading = [best for best, team in teams.items() if len(team) > 1]
            history.refit(leading, history.resampling.n_folds)
        race.run(alive)
        if not teams.keys() & history.errors.keys():
            return race, teams


def _eligible(fits: FitSummary, is_scored: Array) -> Array:
    tier = np.where(is_scored, tiers(fits, None), Tier.FAILED)
    return (tier == tier.min()) & is_scored


class DevianceStanding:
    """Every candidate's held-out deviance, from a race if one is needed."""

    def __init__(self, history: RefitHistory, criterion: Criterion) -> None:
        fits, self.criterion = history.fits, criterion
        eligible, is_closed = (
            _eligible(fits, fits.is_scored),
            fits.holdout_method != "refit",
        )
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for index in np.flatnonzero(eligible & is_closed).tolist():
            family = fits.predictions[index].family
            loss = family if isinstance(family, _OWN_TEAM) else None
            groups[fits.holdout_method[index] == "out_of_bag", loss].append(index)
        refitted = np.flatnonzero(eligible & ~is_closed).tolist()
        self.race: DevianceRace | None = None
        if not refitted and len(groups) < 2:
            # A collapsed density gets no refits, and ranks last whatever its value.
            fits.holdout_deviance[fits.is_scored & ~is_closed] = np.inf
            return
        penalties = _penalties(criterion, fits)
        self.race, self.teams = _raced(
            history,
            refitted,
            list(groups.values()),
            lambda team: by_criterion(criterion, take(fits, team)).best,
            lambda entrants: DevianceRace(history, entrants, penalties),
        )

    def write(self, *summaries: FitSummary) -> None:
        if self.race is None:
            return
        raced, closed = self.race.deviances(), self.race.history.fits.holdout_deviance
        for fits in summaries:
            fits.holdout_deviance[fits.is_scored] = np.inf
            for best, team in self.teams.items():
                distance = np.where(
                    closed[team] == closed[best], 0, closed[team] - closed[best]
                )
                fits.holdout_deviance[team] = raced.get(best, np.inf) + distance
            fits.holdout_deviance[list(raced)] = list(raced.values())
            fits.holdout_method[list(raced)] = "refit"


def _penalties(criterion: Criterion, fits: FitSummary) -> Array:
    """What a criterion adds to each held-out deviance, on that deviance's scale."""
    at_zero, at_one = (
        criterion.values(replace(fits, holdout_deviance=np.full(len(fits.df), value)))
        for value in (0.0, 1.0)
    )
    # A vast penalty would round away the deviance that it is added to.
    is_sound = (np.abs(at_zero) < 1e10) & (
        tiers(fits, criterion.most_fill) == Tier.ELIGIBLE
    )
    if not is_sound.any():
        return np.zeros(len(is_sound))
    with np.errstate(invalid="ignore", divide="ignore"):
        penalties = at_zero / (at_one - at_zero)
    return np.where(is_sound, penalties, penalties[is_sound].max())


class MetricStanding:
    """Every candidate's estimate of one metric, from a race if one is needed."""

    def __init__(self, history: RefitHistory, name: str, closed: Array) -> None:
        """`closed` holds the estimates from closed forms, and None for the others."""
        fits, self.name, self.closed = history.fits, name, closed
        has_fit = fits.status != "failed"
        eligible = _eligible(fits, has_fit)
        is_closed = np.array([estimate is not None for estimate in closed])
        is_bagged = fits.holdout_method == "out_of_bag"
        groups = [
            np.flatnonzero(is_closed & kind).tolist()
            for kind in (is_bagged, ~is_bagged)
        ]
        self.race: MetricRace | None = None
        if is_closed[has_fit].all() and not all(groups):
            return
        # A candidate that is set aside is still shown with a score.
        set_aside = np.flatnonzero(has_fit & ~eligible & ~is_closed).tolist()
        self.race, self.teams = _raced(
            history,
            np.flatnonzero(eligible & ~is_closed).tolist(),
            groups,
            lambda team: by_metric(closed[team], take(fits, team)).best,
            lambda alive: MetricRace(history, [*alive, *set_aside], name),
        )

    def write(self, fits: FitSummary) -> Array:
        """Mark the raced candidates in `fits`, and return all the estimates."""
        if self.race is None:
            return self.closed
        raced, estimates = self.race.estimates(), self.closed.copy()
        for best, team in self.teams.items():
            for member in team.tolist() if best in raced else ():
                estimates[member] = _moved(
                    self.closed[member], self.closed[best], raced[best]
                )
        for index, estimate in raced.items():
            estimates[index] = estimate
        fits.holdout_method[list(raced)] = "refit"
        return estimates


def _moved(member: Estimate, closed: Estimate, raced: Estimate) -> Estimate:
    """Add to a member's estimate what the refits changed in that of its team's best."""
    terms = member.terms + raced.terms - closed.terms
    error = float(np.linalg.norm(terms))
    return replace(
        member,
        mean=raced.mean + (member.mean - closed.mean),
        terms=terms,
        standard_error=member.standard_error if np.isnan(error) else error,
    )
