"""A saved model at another hospital, with that hospital's table: what `petil validate` opens."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from .analysis import notebook_folders, open_study, opened_by_runner, work_for
from .appraisal import Appraisal, Predictions
from .cohort.data import Data
from .cohort.load import load_elsewhere
from .displayed import Displayed
from .errors import InputError
from .models.saved import SavedModel, load_model, named_outputs
from .parsing import Settings, as_settings, overridden
from .stats.association import codes
from .study import SECTIONS, Study, find_file
from .travel import Recorded, codebook, columns_needed, how_recorded, models_used, out_of_range
from .validation.candidates import CANDIDATES
from .validation.plan import sample_of
from .validation.targets import Sample, Target
from .work import Work

COHORT = "the validation cohort"
CHOICES = ("table", "model", "only")  # settings that say what to validate, and are no keys of a study file
OF_THE_STUDY = {  # the settings that change the study. The rest say how the table is read
    *("title", "simulated", "seed", "subgroups", "describe", "repeated_ids", "confirmed", "protocol"),
    *("threshold", "risk_groups", "min_cell", "where"),
}
NO_PREDICTOR = " "  # a study file must have one, though a model may take none
MOST_DOUBTFUL = 0.1  # the share of a column that may be missing or out of range without a caution
NAMING = {
    "outcome": "--set outcome=COLUMN --set outcome.positive=VALUE",
    "death": "--set survival.time=COLUMN --set survival.event=COLUMN --set survival.unit=days",
    "recurrence": "--set recurrence.time=COLUMN --set recurrence.event=COLUMN --set recurrence.unit=days",
}


class Carried(Displayed, Appraisal):
    """A saved model and one table to validate it in.

    Attributes
    ----------
    model : what the model file holds.
    used : for each outcome, the name of the model that the findings are about.
    data : the table's patients, as the one cohort in ``data.external``.
    """

    def __init__(
        self, model: SavedModel, used: dict[str, str], data: Data, work: Work, recorded: Recorded | None = None
    ) -> None:
        super().__init__(data, work)
        self.model = model
        self.used = used
        self.recorded = recorded  # how the table was read
        self.name = next(iter(data.external))

    def _overview(self) -> dict[str, str]:
        rows = {"Saved model": self.model.title}
        if self.model.simulated:
            rows["Saved model"] += " (simulated data)"
        rows["Patients to validate it in"] = f"{len(self.data.external[self.name]):,}"
        for outcome, name in self.used.items():
            rows[f"Model for '{outcome}'"] = name
        return rows

    @property
    def targets(self) -> list[Target]:
        return [each for outcome in self.used for each in self.targets_of(outcome) if each.outcome == outcome]

    def targets_of(self, outcome: str) -> tuple[Target, ...]:
        """All that the layers of an outcome's models predict. In format 1, one model served two outcomes."""
        return tuple(map(Target.of_suffix, self.model.by_outcome[outcome].targets))

    @property
    def model_labels(self) -> dict[str, str]:
        labels = {name: name for part in self.model.parts for name in part.models}
        labels |= {each.name: each.label for each in CANDIDATES if each.name in labels}
        for part in self.model.parts:
            labels |= part.record.labels if part.record else {}
        return labels

    def final_name(self, outcome: str) -> str:
        return self.used[outcome]

    def is_recommended(self, outcome: str) -> bool:
        return False

    def _predict(self, outcome: str, X: pd.DataFrame) -> Predictions:
        part = self.model.by_outcome[outcome]
        inputs = part.inputs(codes(X.reindex(columns=list(self.model.variables))))
        targets = self.targets_of(outcome)
        if self.study.threshold:
            part = part.deciding_at(self.study.threshold[0])
        return {name: named_outputs(layer(inputs).round(12), targets) for name, layer in part.models.items()}

    def _unimputed(self, outcome: str, model: str) -> list[str]:
        return [name for name in columns_needed(self.model, {outcome: model}) if name not in self.data.predictors]

    def sample(self, outcome: str) -> Sample:
        """The patients who have an outcome recorded, with their gaps filled as the model fills them."""
        part = self.model.by_outcome[outcome]
        cohort = self.data.external[self.name].having(outcome)
        recorded = cohort.values.reindex(columns=list(self.model.variables))
        completed = recorded.iloc[:, : part.predictors].copy()
        for name, values in zip(list(completed), part.inputs(codes(recorded)).T):
            if completed[name].dtype == "category":
                values = pd.Categorical.from_codes(values.astype(int), dtype=completed[name].dtype)
            completed[name] = values
        targets = tuple(target for target in self.external_scores(self.name) if target.outcome == outcome)
        return replace(sample_of(cohort, outcome, self.data), X=completed, recorded=recorded, targets=targets)


def open_models(study: str | Path, settings: Settings = ()) -> Appraisal:
    """A study, as ``open_study`` opens it, or else a model file with the table to validate it in.

    Parameters
    ----------
    study : str or Path
        A bundled name, a study file, or a model file whose name ends in .petil. Paths are found as by ``open_study``.
    settings : dict, list of str, or str
        As for ``open_study``. A model file needs ``table``, the path of the patients' table. ``model`` names another of
        its models than the final one, and the other keys are those of `petil validate --set`.

    Examples
    --------
    >>> open_models("model.petil", {"table": "our_patients.xlsx", "sheet": "Data"})  # doctest: +SKIP
    """
    if opened := opened_by_runner():
        return opened
    if not str(study).lower().endswith(".petil"):
        return open_study(study, settings)
    path = find_file(study, notebook_folders(), "model file")
    model, used, data, recorded = read_carried(path, map(_with_table_found, as_settings(settings)))
    return Carried(model, used, data, work_for(data), recorded)


def _with_table_found(setting: str) -> str:
    key, _, value = setting.partition("=")
    if key != "table":
        return setting
    return f"table={find_file(value, notebook_folders(), 'table')}"


def read_carried(path: Path, settings: Iterable[str]) -> tuple[SavedModel, dict[str, str], Data, Recorded]:
    """The model, its models in use, the table's patients, and how it was read."""
    model = load_model(path)
    by_key = [(setting.partition("=")[0].partition(".")[0], setting) for setting in as_settings(settings)]
    choices = {key: setting.partition("=")[2] for key, setting in by_key if key in CHOICES}
    if "table" not in choices:
        raise InputError("Say which table to validate the model in, with the setting table=PATH.")
    of_study = OF_THE_STUDY if model.origin else {*OF_THE_STUDY, *SECTIONS.values()}
    study_settings = [setting for key, setting in by_key if key in of_study]
    table_settings = [setting for key, setting in by_key if key not in (*of_study, *CHOICES)]

    used = models_used(model, choices.get("model"), choices.get("only"))
    if not model.origin:
        named = {key for key, _ in by_key}
        used = _named_outcomes(used, named, path)
    for key, _ in by_key:
        if key in SECTIONS.values() and key not in (SECTIONS[outcome] for outcome in model.by_outcome):
            ways = "; or ".join(NAMING[outcome] for outcome in model.by_outcome)
            raise InputError(f"--set: this model has no `{key}`. To name its outcome, use {ways}.")
    recorded = how_recorded(model, Path(choices["table"]), table_settings)
    study = _study(model, used, recorded, study_settings)
    study._path = Path.cwd() / path.name
    data = load_elsewhere(study, model.origin.statuses if model.origin else {})
    data.cautions[:0] = [*_cautions(model, recorded), *_doubtful_columns(model, used, data)]
    return model, used, data, recorded


def _named_outcomes(used: dict[str, str], keys: set[str], path: Path) -> dict[str, str]:
    named = {outcome: name for outcome, name in used.items() if SECTIONS[outcome] in keys}
    if not named:
        ways = "; or ".join(NAMING[outcome] for outcome in used)
        raise InputError(
            f"{path.name} is from an earlier PETIL, and does not say what its outcome is. Name it: {ways}."
        )
    return named


def _study(model: SavedModel, used: dict[str, str], recorded: Recorded, settings: list[str]) -> Study:
    """A study whose one external cohort is the table. What the models in use do not take is only described."""
    variables = {name: entry.model_dump(exclude_defaults=True) for name, entry in codebook(model).items()}
    part = model.parts[0]
    needed = [name for name in columns_needed(model, used) if name in list(variables)[: part.predictors]]
    horizons = {Target.of_suffix(target).years for each in model.parts for target in each.targets} - {None}

    content: dict[str, Any] = dict(model.origin.study) if model.origin else {}
    content |= {
        "title": f"External validation: {model.title}",
        "simulated": model.simulated,
        "data": recorded.source.path,
        "id": model.id,
        "horizons": list(horizons) or [1],
        "predictors": {name: variables[name] for name in needed} or {NO_PREDICTOR: {"type": "numeric"}},
        "describe": content.get("describe", {})
        | {name: each for name, each in variables.items() if name not in needed},
        "validation": {COHORT: recorded.source},
    }
    study = overridden(Study, content, settings, "--set")
    study.predictors.pop(NO_PREDICTOR, None)
    ordered = [*variables, *(name for name in study.describe if name not in variables)]
    study.describe = {name: study.describe[name] for name in ordered if name in study.describe}
    return study


def _cautions(model: SavedModel, recorded: Recorded) -> list[str]:
    cautions = []
    if recorded.learned_from:
        cautions.append("The model learned from this very file, so these figures flatter it and are no validation.")
    if model.simulated:
        cautions.append("The model was fitted to simulated data.")
    return cautions


def _doubtful_columns(model: SavedModel, used: dict[str, str], data: Data) -> list[str]:
    """What points to another unit, another coding or a column that was not filled in."""
    values = data.cohort.values.reindex(columns=list(model.variables))
    beyond = pd.DataFrame(out_of_range(model, codes(values)), columns=values.columns).mean()
    missing = values.isna().mean()
    cautions = []
    for name in columns_needed(model, used):
        label = data.label(name)
        if beyond[name] > MOST_DOUBTFUL:
            cautions.append(f"{label} is outside the development range in {_tenths(beyond[name])}. Check its unit.")
        if missing[name] > MOST_DOUBTFUL or (missing[name] and name not in data.predictors):
            cautions.append(f"{label} is missing in {_tenths(missing[name])}, and the value that stands in is a guess.")
    for outcome in set(used) & set(data.study.endpoints):
        status = data.cohort.outcomes[outcome].dropna()
        if len(status) and status.all():
            cautions.append(f"Nobody is censored for {data.label(outcome)}. Check what the codes of its column mean.")
    return cautions


def _tenths(share: float) -> str:
    if share == 1:
        return "every patient"
    return "some patients" if share < MOST_DOUBTFUL else f"about {round(10 * share)} in 10 patients"
