"""From a resolved config to a checked study and the options for running it."""

import pkgutil
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from engine._configs import FOLDER
from engine.device.selection import check_device_name
from engine.errors import InputError
from engine.studies import Count, Study

_Model = TypeVar("_Model", bound=BaseModel)


class Options(BaseModel):
    """The settings that never change a row."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    study: str
    device: str = "auto"
    output_dir: Path | None = None
    workers: Count | None = None
    batch_size: Count | None = None
    report_only: bool = False
    shards: Annotated[Count, Field(le=10_000)] = 1
    shard: Annotated[int, Field(strict=True, ge=0)] | None = None

    @field_validator("output_dir", mode="before")
    @classmethod
    def _as_path(cls, value: Any) -> Any:
        # Hydra reads output_dir=2027 as a number, and the shell leaves "=~/" unexpanded.
        return Path(str(value)).expanduser() if isinstance(value, str | int) else value

    @field_validator("device")
    @classmethod
    def _names_a_device(cls, name: str) -> str:
        return check_device_name(name)

    @model_validator(mode="after")
    def _shard_exists(self) -> Self:
        if self.shard is None and self.shards > 1 and not self.report_only:
            raise ValueError(f"shards={self.shards} needs shard=NUMBER, or a launcher")
        if (self.shard or 0) >= self.shards:
            last = f"with shards={self.shards} the last is {self.shards - 1}"
            raise ValueError(f"there is no shard={self.shard}: they count from 0, and {last}")
        return self


def saved_config(study: Study, options: Options) -> dict[str, Any]:
    """What `parse_config` needs to make the same study again, whichever shard saves it."""
    common = options.model_dump(mode="json", exclude={"shard", "report_only"})
    return common | study.model_dump(mode="json")


def resolve_config(config: DictConfig) -> dict[str, Any]:
    """Plain values, with the budget applied."""
    if config.get("study") is None:
        names = ", ".join(sorted(path.stem for path in (FOLDER / "experiment").glob("*.yaml")))
        raise InputError(f"choose an experiment with +experiment=NAME, from {names}")
    budgets = list(config.get("budgets", ["full", "quick"]))
    if config.budget not in budgets:
        raise InputError(f"budget must be one of {', '.join(budgets)}, not {config.budget!r}")
    try:
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(str(error)) from None
    return {key: value for key, value in values.items() if key not in ("budget", "budgets")}


def parse_config(config: dict[str, Any]) -> tuple[Study, Options]:
    """Keys that are not `Options` are the settings of the class that `study` names."""
    options = _validated(Options, {k: v for k, v in config.items() if k in Options.model_fields})
    try:
        kind = pkgutil.resolve_name(options.study)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"study={options.study} cannot be imported: {error}") from None
    if not (isinstance(kind, type) and issubclass(kind, Study)):
        raise InputError(f"study={options.study} is not a subclass of engine.studies.Study")
    settings = {key: value for key, value in config.items() if key not in Options.model_fields}
    return _validated(kind, settings), options


def _validated(kind: type[_Model], values: dict[str, Any]) -> _Model:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        # A union of types gives one complaint for each member.
        complaints: dict[str, list[str]] = {}
        for fault in error.errors():
            subject = f"{fault['loc'][0]}={fault['input']!r}" if fault["loc"] else "the settings"
            message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if fault["type"] == "extra_forbidden":
                message = f"not a setting; this experiment has {', '.join(kind.model_fields)}"
            elif fault["type"] == "missing":
                subject, message = str(fault["loc"][0]), "needs a value"
            if fault["input"] is True and "'full'" in message:
                message += " (a true clique is written full)"
            complaints.setdefault(subject, []).append(message)
        lines = (f"{subject}: {', or '.join(found)}" for subject, found in complaints.items())
        raise InputError("\n".join(lines)) from None
