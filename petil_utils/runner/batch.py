"""Several studies in one command, and the page that compares them."""

from __future__ import annotations

import itertools
import json
import re
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from ..cohort.categories import find_levels
from ..cohort.joins import read_joined
from ..errors import InputError
from ..report.exports.pages import render
from ..report.words import MODELS, count, interval, p_value
from ..schema import Variable
from ..study import load_study
from .execute import NotebookError
from .publish import Destination
from .run import Options, run_study

MAX_RUNS = 200


class Member(NamedTuple):
    name: str
    study: str
    settings: list[str]


def members(studies: list[str], settings: list[str], sweeps: list[str], by: str | None) -> dict[str, Member]:
    """Every combination of study, swept value and level of ``by``, under the name of its folder."""
    found: dict[str, Member] = {}
    for study in studies:
        axes = []
        for key, _, values in (sweep.partition("=") for sweep in sweeps):
            if not values:
                raise InputError(f"The sweep '{key}' must be written KEY=VALUE,VALUE, such as seed=1,2,3.")
            axes.append([(f"{key}={value}",) * 2 for value in values.split(",")])
        if by:
            loaded = load_study(study, settings)
            if by.casefold() == (loaded.id or "").casefold():
                raise InputError(f"--by {by} would make a study of each patient. Name a column of groups.")
            levels = find_levels(read_joined(loaded, {})[by], Variable(type="nominal"))
            axes.append(
                [
                    (f"{by}={name}", f"where={json.dumps(loaded.where | {by: v}, ensure_ascii=False)}")
                    for name, v in levels.items()
                ]
            )
        for choice in itertools.product(*axes):
            name = ", ".join([Path(study).stem, *(label for label, _ in choice)])
            stem = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:100]
            taken = set(map(str.casefold, found))
            folder = next(f for k in itertools.count(1) if (f := stem + f"-{k}" * (k > 1)).casefold() not in taken)
            found[folder] = Member(name, study, [*settings, *(setting for _, setting in choice)])
            if len(found) > MAX_RUNS:
                raise InputError(f"That is more than the limit of {MAX_RUNS} runs in a batch. Split it.")
    return found


def run_batch(batch: dict[str, Member], out: Path | None, options: Options) -> int:
    """Run each member into a folder of ``out``. The status is 0, 2 if only inputs were at fault, or else 1.

    A folder that the user names stays shareable as a whole. By default each study goes where it would alone.
    """
    destination = Destination(out) if out else Destination(Path("reports"), Path("reports/batch.private"))

    def attempt(folder: str) -> dict[str, Any] | int:
        name, study, settings = batch[folder]
        try:
            return run_study(
                study, settings, destination.public / folder, options, out and destination.private / folder
            )
        except Exception as error:
            expected = isinstance(error, InputError | NotebookError)
            print(f"{name} failed: {error if expected else traceback.format_exc()}", file=sys.stderr)
            return 2 if isinstance(error, InputError) else 1

    with destination.claimed():
        if options.scheduler:  # several studies at once keep the cluster busy while pages are drawn here
            with ThreadPoolExecutor(options.jobs) as pool:
                outcomes = list(pool.map(attempt, batch))
        else:
            outcomes = list(map(attempt, batch))
        cells = [None if isinstance(results, int) else _headlines(results) for results in outcomes]
        rows = [{"name": m.name, "link": f"{f}/index.html", "cells": c} for (f, m), c in zip(batch.items(), cells)]
        columns = list(dict.fromkeys(column for row in cells for column in row or {}))
        render(
            "batch.html",
            destination.staged_public / "index.html",
            title="Comparison of studies",
            rows=rows,
            columns=columns,
        )
        destination.publish()
    return min((status for status in outcomes if isinstance(status, int)), default=0)


def _headlines(results: dict[str, Any]) -> dict[str, str]:
    def auc(metrics: dict[str, Any]) -> str:
        return interval(metrics["auc"] and list(metrics["auc"].values()), 3)

    cells = {"Patients": f"{results['cohort']['n']:,}" + " (simulated)" * results["simulated"]}
    if resampling := results.get("resampling"):
        p = resampling["permutation_p"]
        cells |= {
            "Recommended": MODELS[resampling["recommended"]["name"]],
            "Its AUC": auc(resampling["recommended"]),
            "PETIL's AUC": auc(resampling["models"]["petil"]),
            "Permutation P": p_value(p) if p else "",
        }
    for endpoint, horizons in results.get("horizons", {}).items():
        for years, result in horizons.items():
            cells[f"AUC, {endpoint} by {count(float(years), 'year')}"] = auc(result["models"]["meta"])
    return cells
