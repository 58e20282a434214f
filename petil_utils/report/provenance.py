"""What a report was made from."""

from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from ..analysis import Analysis
from ..cluster import versions


def provenance(analysis: Analysis) -> dict[str, Any]:
    """Files go by their names alone, since a path can say too much."""
    study = analysis.study
    return {
        "data": {PureWindowsPath(path).name: digest for path, digest in analysis.data.hashes.items()},
        "study_file": study.path.name,
        "study_sha256": analysis.data.study_hash,
        "seed": study.seed,
        "protocol": analysis.protocol.model_dump(),
        "versions": versions(),
    }


def provenance_table(made_from: dict[str, Any]) -> pd.DataFrame:
    settings = [f"{name}: {value}" for name, value in made_from["protocol"].items() if value is not None]
    rows = [
        *((f"SHA-256 of {name}", digest) for name, digest in made_from["data"].items()),
        (f"SHA-256 of the study file, {made_from['study_file']}", made_from["study_sha256"]),
        ("Seed", made_from["seed"]),
        ("Settings, used or not", ", ".join(settings)),
        ("Versions", ", ".join(f"{name} {version}" for name, version in made_from["versions"].items())),
    ]
    return pd.DataFrame(rows, columns=["Item", "Value"])
