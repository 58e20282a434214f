"""What the runner tells a kernel about the run. The study and its settings are not here: they are in view."""

import os
from pathlib import Path

from .protocol import Strict

VARIABLE = "PETIL_RUN"


class RunContext(Strict):
    """Where a notebook caches and exports, and who does its fitting. A notebook opened alone has the defaults."""

    cache: Path | None = None
    export: Path | None = None  # for figures and results
    jobs: int | None = None
    scheduler: str | None = None
    fingerprint: str | None = None  # of the study and its data when the run began
    opener: Path | None = None  # the study as the runner read it, for a notebook that cannot ask for another
    progress: bool = True

    @classmethod
    def current(cls) -> RunContext:
        return cls.model_validate_json(os.environ.get(VARIABLE, "{}"))

    def environment(self) -> dict[str, str]:
        return {VARIABLE: self.model_dump_json()}
