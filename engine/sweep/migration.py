"""Reading the folders of earlier formats as the present one."""

from typing import Any

FORMAT_VERSION = 2

# Where format 1 had the built-in studies, and where they are now, under `engine.studies`.
_MODULES_OF_FORMAT_1 = {
    "clique_detection": "clique.detection",
    "clique_email": "clique.email",
    "clique_labeled": "clique.labeled",
    "clique_rdpg": "clique.rdpg",
    "entropy_real": "entropy.real",
    "entropy_synthetic": "entropy.synthetic",
    "failure_modes": "entropy.failure_modes",
    "hic_domains": "hic.domains",
    "margin_real": "margin.real",
    "margin_sbm": "margin.sbm",
}


def migrated_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 was written before any study's method had been revised."""
    return {"revision": 0} | manifest | {"format_version": FORMAT_VERSION}


def migrated_config(config: dict[str, Any]) -> dict[str, Any]:
    module, _, name = str(config.get("study")).removeprefix("engine.studies.").partition(".")
    if str(config.get("study")).startswith("engine.studies.") and module in _MODULES_OF_FORMAT_1:
        return config | {"study": f"engine.studies.{_MODULES_OF_FORMAT_1[module]}.{name}"}
    return config
