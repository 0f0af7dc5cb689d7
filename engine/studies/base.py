"""What the sweep runner needs of a study."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

if TYPE_CHECKING:
    import torch

    from engine.report.page import Section

Tables = dict[str, pd.DataFrame]
Count = Annotated[int, Field(strict=True, ge=1)]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_set(values: list[Any]) -> list[Any]:
    if not values:
        raise ValueError("needs at least one value")
    return sorted(set(values), key=lambda value: (isinstance(value, str), value))


_Value = TypeVar("_Value")
# One value or a list. Order and repeats are dropped, since they do not change the rows.
Axis = Annotated[list[_Value], BeforeValidator(_listed), AfterValidator(_as_set)]


@dataclass(frozen=True)
class Cell:
    """The least work that is stored, resumed or reported as failed."""

    key: dict[str, str | int | float]  # Its coordinates, such as n and replicate.
    group: Hashable = None  # Cells of one group may run in one batch.
    seconds: float = 1.0  # A rough cost on one core, for batching and the progress bar.
    n_bytes: int = 0  # Rough peak memory.

    @property
    def name(self) -> str:
        return " ".join(f"{axis}={value}" for axis, value in self.key.items())


class Study(BaseModel):
    """An experiment. Its fields are the config's scientific settings, checked before any work."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    title: ClassVar[str] = "Sweep"
    question: ClassVar[str] = ""
    # Settings that only add cells, and so may change between runs in one folder.
    extendable: ClassVar[tuple[str, ...]] = ("replicates",)
    # What each change of method did to the rows, oldest first. Older folders are not extended.
    revisions: ClassVar[tuple[str, ...]] = ()

    seed: Annotated[int, Field(strict=True, ge=0)]

    @abstractmethod
    def cells(self) -> list[Cell]:
        """All the work, in the order to do it."""

    @abstractmethod
    def run(self, cells: Sequence[Cell], device: "torch.device") -> list[Tables]:
        """Each cell's rows: a table "results", and any others.

        A cell's rows must not depend on the rest of the batch, or on `extendable` settings.
        """

    @abstractmethod
    def summarise(self, tables: Tables) -> pd.DataFrame:
        """The rows of summary.csv. Some cells may be missing from `tables`."""

    def answer(self, tables: Tables) -> str:
        """A sentence or two that answer `question` from the rows, for the top of report.html."""
        return ""

    def report(self, tables: Tables) -> Iterable["Section"]:
        """The figures and tables of report.html."""
        return ()

    def datasets(self) -> dict[str, str]:
        """A hash of each dataset used. Called once before any work, so it also fetches them."""
        return {}

    def fills_gpu(self) -> bool:
        """Whether one process with large batches keeps a GPU busy.

        If not, a worker for each core shares the GPU, so that one's work on the host overlaps
        another's on the card.
        """
        return False
