"""What makes two runs the same run."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from engine.studies import Study


@dataclass(frozen=True)
class Identity:
    """All that decides a cell's rows."""

    experiment: str
    study: str
    settings: dict[str, Any]
    datasets: dict[str, str]
    revisions: tuple[str, ...]
    # A folder made before a setting existed was made, in effect, with that setting's default.
    defaults: dict[str, Any]

    @classmethod
    def of(cls, experiment: str, study: Study, with_data: bool = True) -> Self:
        """Without the data's hashes, no file is read and no user's function is called."""
        settings = study.model_dump(mode="json", exclude=set(study.extendable))
        defaults = {
            name: to_jsonable_python(field.get_default(call_default_factory=True))
            for name, field in type(study).model_fields.items()
            if name in settings and not field.is_required()
        }
        name, datasets = type(study).__name__, study.datasets() if with_data else {}
        return cls(experiment, name, settings, datasets, study.revisions, defaults)

    def record(self) -> dict[str, Any]:
        """Its part of the manifest."""
        stored = "experiment", "study", "settings", "datasets"
        return {key: getattr(self, key) for key in stored} | {"revision": len(self.revisions)}

    def method_changes(self, manifest: dict[str, Any]) -> list[str]:
        """What has changed in the method since the folder was made."""
        if manifest["revision"] > len(self.revisions):
            return ["a later release of the study made it"]
        return list(self.revisions[manifest["revision"] :])

    def default_folder(self) -> Path:
        chosen = {
            key: value
            for key, value in self.settings.items()
            if key not in self.defaults or value != self.defaults[key]
        }
        digest = hashlib.sha256(json.dumps([self.study, chosen], sort_keys=True).encode())
        return Path("outputs", f"{self.experiment}-{digest.hexdigest()[:8]}")

    def differences(self, manifest: dict[str, Any]) -> list[str]:
        stored, wanted = (
            {"experiment": each["experiment"], "study": each["study"]}
            | self.defaults
            | each["settings"]
            | {f"data of {name}": digest[:12] for name, digest in each["datasets"].items()}
            for each in (manifest, self.record())
        )
        return [
            f"{key}: {stored.get(key, 'unset')} there, {wanted.get(key, 'unset')} here"
            for key in stored | wanted
            if stored.get(key) != wanted.get(key)
        ]
