"""The constants of change-point detection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Chosen by the reasons given. benchmarks/answers_series.py checks them."""

    # Reflecting k components gives 2^(k − 1) series, among which a step has about k rivals.
    fewest_snapshots: int = 10
    # A scan costs the cube of its length, so a longer series is scanned in overlapping stretches,
    # and again with `pooling` times as many snapshots averaged, and so on.
    stretch: int = 64
    pooling: int = 4
    # Anything shorter is an event, and gives no measure of its own variation.
    shortest_regime: int = 3
    # The correlation of snapshots one or two apart that counts as a memory. At 0.1, a tenth
    # of the made-up series with slow swings of activity passed for independent.
    memory: float = 0.05
    # The F ratio of a step that no memory explains. At 20, made-up swings often passed for steps.
    strong_step: float = 50
    # Components whose power is averaged. One alone is often near 0 where a view has few dimensions.
    smoothing: int = 5
    # Shares of the level, which keep the sum of all false alarms near it. The check for a memory
    # can err too, and takes the rest.
    outlier_share: float = 0.2
    reflection_share: float = 0.25
    # The mean graph's leading directions, and the power steps that find them. Any directions give
    # a valid test, so they need not converge.
    directions: int = 8
    power_steps: int = 6
    # A snapshot is judged against this many steps on each side: enough for a median to ignore two.
    neighbours: int = 5
    # Nodes are tested on the snapshots nearest to a change. Their p-values are pooled over nodes,
    # so they need few resamples.
    node_snapshots: int = 16
    node_resamples: int = 199


SETTINGS = Settings()
