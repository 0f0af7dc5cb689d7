"""Cutting a series at its clearest step, again and again, while one stands out anywhere."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from engine.arrays import Array
from engine.inference.series.lags import beyond_memory, split_sums
from engine.inference.series.outliers import jump_p_values
from engine.inference.series.scan import Evidence, reflections, shuffles, step_times
from engine.inference.series.settings import SETTINGS
from engine.randomness import generator


class Stretch(NamedTuple):
    start: int
    length: int  # In runs of snapshots that are averaged.
    pooled: int  # Snapshots in a run.


class Steps(NamedTuple):
    points: Array  # The first snapshot of each new regime.
    p_values: Array
    doubtful: Array  # Further steps, which the swings of a series with a memory could explain.


def steps_of(views: Array, level: float, resamples: int, seed: int) -> Steps:
    """A step is judged against the highest score that shuffles give anywhere in the series.

    Shuffles are exact if snapshots are independent within the regimes. A step that a memory could
    have made must also stand out from reflections, or be a jump far beyond the moves around it.
    Once one has, the series is not stationary, and shuffles suffice in the first view. There many
    links must change at once, which a swing seldom makes them do, and a real change that takes a
    window or two is neither sharp nor a jump.
    """
    stretches = [*_stretches(views.shape[1])]
    times = [(each, time) for each in stretches for time in step_times(each.length)]

    @cache
    def shuffled(stretch: Stretch, regimes: tuple[int, ...]) -> Evidence:
        rng = generator(seed, "shuffles", *stretch)
        return shuffles(_pooled(views, stretch), np.array(regimes), resamples, rng)

    def tested(cuts: Array) -> tuple[Array, Array]:
        return _tested([shuffled(each, _regimes(each, cuts)) for each in stretches])

    def search(floors: Array) -> tuple[Array, Array]:
        """No p-value is below its floor, or below that of a step found before it."""
        found: dict[int, float] = {}
        while True:
            cuts = np.array(sorted(found), int)
            scores, p_values = tested(cuts)
            p_values = np.maximum(p_values, floors).min(0)
            if p_values.min() > level:
                return cuts, np.array([found[cut] for cut in cuts])
            scores = np.where(p_values <= level, scores, -np.inf)
            view, best = np.unravel_index(scores.argmax(), scores.shape)
            found[_dated(views[view], *times[best])] = max([p_values[best], *found.values()])

    none = np.empty(0, int)
    suspects, p_values = search(np.zeros(1))
    if not len(suspects) or (free := beyond_memory(views, suspects)).all():
        return Steps(suspects, p_values, none)
    tests = [
        reflections(_pooled(views, each), resamples, generator(seed, "reflections", *each))
        for each in stretches
    ]
    places = np.array([each.start + time * each.pooled for each, time in times])
    jumps = jump_p_values(views)[:, places]
    floors = np.minimum(_tested(tests)[1] / SETTINGS.reflection_share, jumps)
    floors[free @ (suspects[:, None] == places)] = 0
    floors[0] = np.maximum(floors, tested(none)[1]).min()
    points, p_values = search(floors)
    apart = abs(suspects[:, None] - points) >= SETTINGS.shortest_regime
    return Steps(points, p_values, suspects[apart.all(1)])


def _stretches(m: int) -> Iterator[Stretch]:
    pooled, longest = 1, SETTINGS.stretch
    while (runs := m // pooled) > longest:
        count = -(-2 * runs // longest) - 1  # So that each overlaps half of the next, or more.
        for start in np.linspace(0, runs - longest, count).astype(int):
            yield Stretch(int(start) * pooled, longest, pooled)
        pooled *= SETTINGS.pooling
    yield Stretch(0, runs, pooled)


def _regimes(stretch: Stretch, cuts: Array) -> tuple[int, ...]:
    """Of each run, from 0. A run that holds a cut is a regime of its own."""
    starts = stretch.start + stretch.pooled * np.arange(stretch.length)
    regimes = cuts.searchsorted(starts, "right") + cuts.searchsorted(starts + stretch.pooled)
    return tuple(regimes - regimes[0])


def _pooled(views: Array, stretch: Stretch) -> Array:
    """Squared distances between the means of the stretch's runs."""
    start, length, pooled = stretch
    own = slice(start, start + length * pooled)
    means = views[:, own, own].reshape(-1, length, pooled, length, pooled).mean((2, 4))
    within = means.diagonal(0, 1, 2) / 2
    squares = means - within[:, None] - within[..., None]
    return np.where(squares > 1e-12 * means.max((1, 2), keepdims=True), squares, 0)


def _tested(stretches: list[Evidence]) -> tuple[Array, Array]:
    """(views, times) scores of all the stretches, and p-values against the highest of all."""
    null = np.sort(np.max([each.null for each in stretches], 0))
    scores = np.hstack([each.scores for each in stretches])
    return scores, (len(null) + 1 - null.searchsorted(scores - 1e-6)) / (len(null) + 1)


def _dated(squares: Array, stretch: Stretch, time: int) -> int:
    """To the snapshot, where the scan saw only runs of them."""
    pooled, rough = stretch.pooled, stretch.start + time * stretch.pooled
    near = slice(rough - 2 * pooled, rough + 2 * pooled)
    return int(rough - pooled + 1 + split_sums(squares[near, near])[pooled:-pooled].argmax())
