"""Several studies in one command, and the page that compares them."""

import itertools
import json
import re
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..cluster import cluster
from ..cohort.categories import find_levels
from ..cohort.checks.identifiers import is_identifier
from ..cohort.joins import read_joined
from ..errors import InputError, NotebookError
from ..report.exports.pages import render
from ..report.words import NOT_ESTIMABLE, SIMULATED, capital, count, interval, p_value
from ..schema import Variable
from ..study import load_study
from .chapters import Options
from .publish import Destination
from .run import run_study

MAX_RUNS = 200
COLUMNS = ("Patients", "Outcome", "Final model", "Held-out AUC", "External AUC", "Permutation P")
BAD_INPUT, FAILED = 2, 1  # exit statuses


class Member(NamedTuple):
    name: str
    study: str
    settings: list[str]


class Choice(NamedTuple):
    """One value of something that a batch varies."""

    label: str
    setting: str


def members(studies: list[str], settings: list[str], sweeps: list[str], by: str | None) -> dict[str, Member]:
    """Every combination of study, swept value and level of ``by``, under the name of its folder."""
    found: dict[str, Member] = {}
    for study in studies:
        axes = [_swept(sweep) for sweep in sweeps]
        if by:
            axes.append(_levels(study, settings, by))
        for choices in itertools.product(*axes):
            name = ", ".join([Path(study).stem, *(choice.label for choice in choices)])
            own_settings = [*settings, *(choice.setting for choice in choices)]
            found[_free_folder(name, found)] = Member(name, study, own_settings)
            if len(found) > MAX_RUNS:
                raise InputError(f"That is more than the limit of {MAX_RUNS} runs in a batch. Split it.")
    return found


def _swept(sweep: str) -> list[Choice]:
    key, _, values = sweep.partition("=")
    if not values:
        raise InputError(f"The sweep '{key}' must be written KEY=VALUE,VALUE, such as seed=1,2,3.")
    return [Choice(f"{key}={value}", f"{key}={value}") for value in values.split(",")]


def _levels(study: str, settings: list[str], by: str) -> list[Choice]:
    loaded = load_study(study, settings)
    column = read_joined(loaded, {})[by]
    names_patients = is_identifier(column) and by not in loaded.confirmed.not_identifiers
    if names_patients or by.casefold() == (loaded.id or "").casefold():
        raise InputError(
            f"--by {by} would make a study of each patient. Name a column of groups or, if this is one, set "
            f"`confirmed: {{not_identifiers: [{by}]}}`."
        )
    choices = []
    for name, values in find_levels(column, Variable(type="nominal")).items():
        where = json.dumps(loaded.where | {by: values}, ensure_ascii=False)
        choices.append(Choice(f"{by}={name}", f"where={where}"))
    return choices


def _free_folder(name: str, taken: dict[str, Member]) -> str:
    stem = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:100]
    used = set(map(str.casefold, taken))
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(folder for folder in itertools.chain([stem], numbered) if folder.casefold() not in used)


def run_batch(batch: dict[str, Member], out: Path | None, options: Options) -> int:
    """Run each member into a folder of ``out``. The status is 0, 2 if only inputs were at fault, or else 1.

    A folder that the user names stays shareable as a whole. By default each study goes where it would alone.
    """
    destination = Destination(out) if out else Destination(Path("reports"), Path("reports/batch.private"))

    def attempt(folder: str, options: Options) -> dict[str, Any] | int:
        member = batch[folder]
        private = destination.private / folder if out else None
        try:
            return run_study(
                member.study, member.settings, destination.public / folder, options, private, in_batch=True
            )
        except (InputError, NotebookError) as error:
            print(f"{member.name} failed: {error}", file=sys.stderr)
            return BAD_INPUT if isinstance(error, InputError) else FAILED
        except CancelledError:  # the batch was interrupted
            return FAILED
        except Exception:
            print(f"{member.name} failed: {traceback.format_exc()}", file=sys.stderr)
            return FAILED

    with destination.claimed():
        if options.scheduler and not options.notebooks:  # a user's own notebooks may read files that are only here
            ends = _on_cluster(attempt, list(batch), options)
        else:
            ends = {folder: attempt(folder, options) for folder in batch}
        _write_page(batch, ends, destination.staged_public / "index.html")
        destination.publish()
    return min((end for end in ends.values() if isinstance(end, int)), default=0)


def _on_cluster(attempt: Callable[[str, Options], Any], folders: list[str], options: Options) -> dict[str, Any]:
    """As many studies at once as the workers have threads. A thread here reads each one, and waits for its report."""
    assert options.scheduler
    with cluster(options.scheduler) as client:
        slots = sum(client.nthreads().values())
        options = replace(options, client=client, spread=slots >= 2 * len(folders))
        waiting = ThreadPoolExecutor(slots)
        try:
            return dict(zip(folders, waiting.map(attempt, folders, itertools.repeat(options))))
        finally:  # after an interruption, closing the client ends the studies that are under way
            waiting.shutdown(wait=False, cancel_futures=True)


def _write_page(batch: dict[str, Member], ends: dict[str, dict[str, Any] | int], path: Path) -> None:
    done = {folder: end for folder, end in ends.items() if isinstance(end, dict)}
    rows = {folder: headlines(results) for folder, results in done.items()}
    studies = [{"name": batch[each].name, "link": f"{each}/index.html", "rows": rows.get(each, [])} for each in ends]
    columns = [column for column in COLUMNS if any(row.get(column) for own in rows.values() for row in own)]
    simulated = [results["simulated"] for results in done.values()]
    note = SIMULATED if all(simulated) else "Simulated data: in the studies so marked, no row is a real patient."
    context = {"studies": studies, "columns": columns, "simulated": any(simulated), "simulated_note": note}
    render("batch.html", path, title="Comparison of studies", **context)


def headlines(results: dict[str, Any]) -> list[dict[str, str]]:
    """A study's rows on the batch page: one for each outcome and horizon."""
    rows = []
    for outcome, final in results.get("final", {}).items():
        targets = {"": results.get("resampling", {})}
        if outcome != "outcome":
            by_years = results["horizons"][outcome].items()
            targets = {f" by {count(float(years), 'year')}": result for years, result in by_years}
        for by_when, result in targets.items():
            external = [f"{name}: {_auc(models[final['name']])}" for name, models in result.get("external", {}).items()]
            row = {
                "Outcome": capital(final["outcome_label"]) + by_when,
                "Final model": capital(final["label"]),
                "Held-out AUC": _auc(result["recommended"]),
                "External AUC": "; ".join(external),
            }
            rows.append(row)
        tested = [row for row in rows[-len(targets) :] if row["Held-out AUC"] != NOT_ESTIMABLE]
        if tested and final["permutation_p"]:  # the test is at the longest horizon
            tested[-1]["Permutation P"] = p_value(final["permutation_p"])
    first, *others = rows or [{"Outcome": "None could be modelled"}]
    patients = f"{results['cohort']['n']:,}"
    if results["simulated"]:
        patients += " (simulated)"
    return [first | {"Patients": patients}, *others]


def _auc(metrics: dict[str, Any]) -> str:
    auc = metrics["auc"]
    return interval(list(auc.values()) if auc else None, 3)
