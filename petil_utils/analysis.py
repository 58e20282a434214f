"""What a notebook opens: a study's patients, and everything that is fitted to them."""

import os
import pickle
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits
lazy from IPython import get_ipython

from .appraisal import Appraisal, Predictions
from .cohort.data import Cohort, Data
from .cohort.load import load_data
from .disclosure import rule
from .displayed import Displayed
from .errors import InputError
from .models.any_classifier import AnyClassifier
from .parsing import Settings
from .run_context import RunContext
from .stats.association import is_nominal
from .study import HOME, PACKAGE, load_study
from .validation import permutation
from .validation.candidates import ENSEMBLE, Candidate, is_reserved
from .validation.choice import Comparison, compare
from .validation.folds import Fold, everyone, single_split
from .validation.permutation import PermutationTest
from .validation.plan import Plan, make_plans
from .validation.recipes import fit_step, petil_recipe
from .validation.refit import Job, Refit, refit, refit_completed
from .validation.targets import Sample, Target
from .work import Work


class Analysis(Displayed, Appraisal):
    """A study, ready to be analysed. Put its name alone in a cell to see what it holds.

    Nothing is fitted until it is asked for, and every fit is cached, so a notebook that runs
    alone finds the steps before it, or refits them. Methods that take an ``outcome`` want
    'outcome' (the binary one), 'death' or 'recurrence'; the default is the first. Each has
    help of its own, as in ``analysis.fitted?``.

    Attributes
    ----------
    study, protocol
        The study file, and the settings in force. Change them through ``settings``.
    cohort
        The patients with the first outcome, in ``cohort.values`` and ``cohort.outcomes``.
    sample, split
        The same as ``sample.X`` and ``sample.y``, and which rows are for training and test.
    data
        Every patient, in ``data.cohort`` and ``data.external``, and the codebook.
    plans
        For each outcome, its sample, targets, folds and candidates.

    Methods
    -------
    fit(estimator, sample)
        A fitted copy of any scikit-learn estimator.
    fitted(before=None)
        PETIL's pipeline as fitted to the training set, whole or up to a step.
    comparison(outcome), final(outcome)
        Every candidate in cross-validation, and as fitted to all patients.
    held_out(outcome)
        A data frame of each patient's held-out risks.
    add_candidate(name, classifier)
        Put a classifier of your own through the same folds.
    label(name), seed(purpose)
        A variable's label, and a seed that derives from the study's.

    Examples
    --------
    >>> analysis = open_study("demo-til", {"seed": 7})  # doctest: +SKIP
    >>> pipeline, train = analysis.fitted()  # doctest: +SKIP
    >>> pipeline["select"].selected_  # doctest: +SKIP
    """

    def __init__(self, data: Data, work: Work, plans: dict[str, Plan] | None = None) -> None:
        super().__init__(data, work)
        self.plans = plans or make_plans(data)
        self._added: list[Candidate] = []
        self._refits: dict[str, list[Refit]] = {}
        self._comparisons: dict[str, Comparison] = {}
        self._finals: dict[str, Refit] = {}

    def _overview(self) -> dict[str, str]:
        rows = {"Study": self.study.title or self.study.name}
        if self.study.simulated:
            rows["Study"] += " (simulated data)"
        rows["Patients"] = f"{len(self.data.cohort):,}"
        rows[f"Predictors ({len(self.data.predictors):,})"] = _first_few(self.data.predictors)
        for outcome, plan in self.plans.items():
            rows[f"Outcome '{outcome}'"] = self._outcome_text(outcome)
            if plan.targets:
                rows[f"Candidates for '{outcome}'"] = ", ".join(self.candidates(outcome))
        if self.data.external:
            sizes = [f"{name} (n = {len(cohort):,})" for name, cohort in self.data.external.items()]
            rows["External cohorts"] = ", ".join(sizes)
        chosen = self.study.protocol.model_dump(exclude_unset=True)
        in_force = {"preset": self.protocol.preset, "seed": self.study.seed} | chosen
        rows["Settings"] = ", ".join(f"{key} = {value}" for key, value in in_force.items())
        rows["To go on"] = "analysis.cohort, .protocol, .fitted(), .comparison(); for help, analysis?"
        return rows

    def _outcome_text(self, outcome: str) -> str:
        plan = self.plans[outcome]
        text = f"{self.study.event_label(outcome)}, known for {len(plan.cohort):,}"
        if not plan.targets:
            return f"{text}; it cannot be modelled"
        if horizons := [f"{target.years:g}" for target in plan.targets if target.years]:
            return f"{text}; horizons in years: {', '.join(horizons)}"
        return text

    @property
    def parameters(self) -> int:
        """The number of coefficients that a regression on all predictors would have."""
        X = self.data.cohort.values[self.data.predictors]
        return int(np.where(is_nominal(X), X.nunique() - 1, 1).sum())

    # Every outcome

    @property
    def targets(self) -> list[Target]:
        """Every outcome and horizon that can be estimated."""
        return [target for plan in self.plans.values() for target in plan.targets]

    def _named(self, outcome: str | None) -> str:
        if not self.outcomes or (outcome and outcome not in self.outcomes):
            raise InputError(f"The outcomes that this study can model are: {', '.join(self.outcomes) or 'none'}.")
        return outcome or self.outcomes[0]

    def candidates(self, outcome: str | None = None) -> dict[str, Candidate]:
        """The candidates for an outcome, by name."""
        return {each.name: each for each in [*self.plans[self._named(outcome)].candidates, *self._added]}

    def add_candidate(self, name: str, classifier: Any, label: str | None = None) -> None:
        """Add a scikit-learn classifier to the candidates of every outcome, in this notebook.

        It is refitted on the same folds, after the same imputation, and scored like the rest. It cannot be saved, so
        it is never the final model. Adding a name again replaces it.

        Examples
        --------
        >>> analysis.add_candidate("knn", KNeighborsClassifier(25))  # doctest: +SKIP
        >>> analysis.held_out()  # doctest: +SKIP
        """
        if is_reserved(name) or name in self.study.models:
            raise InputError(f"'{name}' is taken. Give your candidate another name.")
        if isinstance(classifier, type) or not hasattr(classifier, "fit") or not is_classifier(classifier):
            raise InputError("A candidate must be a scikit-learn classifier, such as KNeighborsClassifier(25).")
        added = Candidate(name, label or name, ENSEMBLE, lambda train: AnyClassifier(classifier, train.seed % 2**31))
        self._added = [each for each in self._added if each.name != name] + [added]
        for remembered in (self._refits, self._comparisons, self._finals, self._scored):
            remembered.clear()

    def _refit(self, outcome: str, folds: list[Fold], doing: str) -> list[Refit]:
        plan = self.plans[outcome]
        refits = self.work.map(refit, self._job(plan), folds, doing)
        if self._added:
            self._refit_added(plan, refits, doing)
        if self.study.threshold:
            return [each.deciding_at(self.study.threshold[0]) for each in refits]
        return refits

    def _refit_added(self, plan: Plan, refits: list[Refit], doing: str) -> None:
        imputed = [(each.fold, each.completed) for each in refits]
        added = self.work.map(refit_completed, Job(plan.sample, [*self._added]), imputed, doing, cached=False)
        for ours, theirs in zip(refits, added):
            ours.models |= theirs.models
            for target, held_out in theirs.held_out.items():
                ours.held_out[target].predictions |= held_out.predictions
                ours.held_out[target].probes |= held_out.probes

    @staticmethod
    def _job(plan: Plan) -> Job:
        return Job(plan.sample, [each.key for each in plan.candidates])

    def refits(self, outcome: str | None = None) -> list[Refit]:
        """Every candidate, refitted from raw rows in each fold."""
        outcome = self._named(outcome)
        if outcome not in self._refits:
            self._refits[outcome] = self._refit(outcome, self.plans[outcome].folds, f"Folds for {outcome}")
        return self._refits[outcome]

    def comparison(self, outcome: str | None = None) -> Comparison:
        """Every candidate's held-out performance, and the choice among them."""
        outcome = self._named(outcome)
        plan = self.plans[outcome]
        ranks = {each.name: each.rank for each in plan.candidates}

        def compute() -> Comparison:
            return compare(plan.sample, self.refits(outcome), ranks, plan.final, plan.blocks).settled()

        if outcome not in self._comparisons:
            inputs = ("comparison", self._job(plan), plan.folds, plan.final, plan.blocks, self.study.threshold[:1])
            self._comparisons[outcome] = self.work.remember(inputs, compute, cached=not self._added)
        return self._comparisons[outcome]

    def permutation_test(self, outcome: str | None = None) -> PermutationTest | None:
        """How often the candidates do as well on shuffled outcomes. None if the study asks for no shuffles."""
        outcome = self._named(outcome)
        plan = self.plans[outcome]
        shuffles = self.protocol.permutations if outcome == "outcome" else self.protocol.outer_permutations
        if not shuffles:
            return None
        tested = permutation.tested(plan.candidates, self.comparison(outcome).recommended, bool(plan.final))
        job = Job(plan.sample, [each.key for each in tested])

        def compute() -> PermutationTest:
            setup = permutation.set_up(job, self.refits(outcome)[: len(plan.repeats[0])], plan.blocks)
            runs = [permutation.REAL, *range(shuffles)]
            doing = f"Permutations of {outcome}"
            real, *shuffled = self.work.map(permutation.permuted_aucs, setup, runs, doing)
            return PermutationTest.of(real, shuffled, len(setup.job.sample.y))

        return self.work.remember(("permutations", job, plan.folds, plan.blocks), compute)

    def final(self, outcome: str | None = None) -> Refit:
        """Every candidate, fitted to all patients. ``comparison().recommended`` names the final model."""
        outcome = self._named(outcome)
        if outcome not in self._finals:
            (self._finals[outcome],) = self._refit(outcome, [everyone(self.plans[outcome].sample)], "")
        return self._finals[outcome]

    def fit_everything(self, outcome: str) -> None:
        """All that the methods above would fit, in an order that keeps every worker busy."""
        plan = self.plans[outcome]
        folds = [everyone(plan.sample), *plan.folds]
        final, *refits = self._refit(outcome, folds, f"Folds for {outcome}")
        self._finals[outcome] = final
        self._refits[outcome] = refits
        self.comparison(outcome)
        self.permutation_test(outcome)

    def held_out(self, outcome: str | None = None) -> pd.DataFrame:
        """Each patient's row in the file, id and outcome, and every candidate's held-out risk, averaged over repeats.

        These are patients' rows: display them in no notebook that goes into a report.
        """
        outcome = self._named(outcome)
        cohort = self.plans[outcome].cohort
        risks = {
            f"risk{target.suffix}_{model}": pd.Series(scores.risk(model).mean(axis=0), scores.scored)
            for target, scores in self.comparison(outcome).scores.items()
            for model in scores.models
        }
        return pd.concat([cohort.private[["row", "id"]], cohort.outcomes, pd.DataFrame(risks)], axis=1)

    # What an appraisal needs

    @property
    def model_labels(self) -> dict[str, str]:
        return {name: each.label for outcome in self.outcomes for name, each in self.candidates(outcome).items()}

    def final_name(self, outcome: str) -> str:
        return self.comparison(outcome).recommended

    def is_recommended(self, outcome: str) -> bool:
        return not self.plans[outcome].final

    def _predict(self, outcome: str, X: pd.DataFrame) -> Predictions:
        return self.final(outcome).predict(X.reindex(columns=[*self.data.predictors, *self.data.scores]))

    def _unimputed(self, outcome: str, model: str) -> list[str]:
        return [name for name in self.candidates(outcome)[model].uses or () if name in self.data.scores]

    # The PETIL paper, one step at a time

    @property
    def cohort(self) -> Cohort:
        """The patients who have the study's first outcome, which is the binary one if there is one."""
        return next(iter(self.plans.values())).cohort

    @property
    def sample(self) -> Sample:
        """Their predictors and outcome."""
        return next(iter(self.plans.values())).sample

    @cached_property
    def split(self) -> Fold:
        """The paper's single training and test set."""
        tested = self.cohort.private["fixed_test"].to_numpy()
        split = Fold("split", np.flatnonzero(~tested), np.flatnonzero(tested))
        if not tested.any():
            split = single_split(self.sample, "split", self.study.seed)
        if rule().is_exact(len(tested)) and not rule().any_small(len(split.test)):  # the two sets add up to it
            rule().totals |= {len(split.train), len(split.test)}
        return split

    @property
    def recipe(self) -> Pipeline:
        """PETIL's steps, unfitted."""
        return petil_recipe(self.sample)

    def fit(self, step: Any, sample: Sample) -> Any:
        """A fitted copy of an estimator, from the cache if it has been fitted before.

        It learns from ``sample.X`` and ``sample.y``, and keeps one patient's rows in one fold. The estimator that is
        passed in stays unfitted. With other settings or other rows, it is fitted afresh.
        """
        return self.work.once(fit_step, sample, step)

    def fitted(self, before: str | None = None) -> tuple[Pipeline, Sample]:
        """The pipeline fitted on the training set up to a step, and the training set as it leaves them.

        ``before`` is 'impute', 'encode', 'collinearity', 'select', 'scale' or 'svm'; by default every step is fitted.
        The steps follow the study and its ``settings``, and not an estimator that was edited in some notebook.
        """
        if not self.study.outcome:
            raise InputError("PETIL's pipeline needs a binary `outcome`. For this study, see analysis.final().")
        if before is not None and before not in self.recipe.named_steps:
            raise InputError(f"There is no step '{before}'. The steps are: {', '.join(self.recipe.named_steps)}.")
        train = self.sample.take(self.split.train)
        steps = []
        for name, step in self.recipe.steps:
            if name == before:
                break
            fitted = self.fit(step, train)
            steps.append((name, fitted))
            if name != "svm":
                train = replace(train, X=fitted.transform(train.X))
        return Pipeline(steps), train


def _first_few(names: list[str], most: int = 20) -> str:
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def open_study(study: str | Path, settings: Settings = ()) -> Analysis:
    """Read and check a study and its data. Nothing is fitted yet.

    Parameters
    ----------
    study : str or Path
        A bundled name, such as "demo-til" or "demo-cystectomy", or the path of a study
        file, which `petil init` writes. The path may begin with ~. A relative one is looked
        for beside the notebook, then where JupyterLab was started, then in the project.
    settings : dict, list of str, or str
        Changes to the study file, which itself stays as it is. docs/study-file.md lists
        the keys. A nested dict changes only the keys that it names, and None removes a
        key. These are all the same::

            {"seed": 7, "folds": 10}
            {"seed": 7, "protocol": {"folds": 10}}
            ["seed=7", "protocol.folds = 10"]
            "seed = 7, folds = 10"

    Returns
    -------
    Analysis
        Put its name alone in a cell to see what it holds, or add ``?`` to see what it can do.

    Raises
    ------
    InputError
        For a mistake in the study file, the settings or the data. The message says where it is.

    Examples
    --------
    >>> open_study("~/bladder/cohort.yml", {"horizons": [1, 5]})  # doctest: +SKIP
    """
    if opened := opened_by_runner():
        return opened
    _refuse_unknown_parameters()
    data = load_data(load_study(study, settings, notebook_folders()))
    return Analysis(data, work_for(data))


def opened_by_runner() -> Any:
    """What a run has read and checked already, if this is one of its released notebooks."""
    run = RunContext.current()
    if not (run.opener and run.cache):
        return None
    opener = pickle.loads(run.opener.read_bytes())
    return opener(work=Work(run.cache, run.jobs or 1, run.scheduler))


def notebook_folders() -> list[Path]:
    """Where a path that is typed in a notebook may start from, in the order in which they are tried."""
    here = Path.cwd()
    folders = [here]
    if started_in := os.environ.get("PWD"):  # a kernel runs beside its notebook, but inherits this from JupyterLab
        folders.append(Path(started_in))
    if any(here.glob("[0-9][0-9]_*.ipynb")):  # the project that holds these notebooks, or copies of them
        folders.append(here.parent)
    if PACKAGE.parent == HOME:  # a checkout
        folders.append(HOME)
    return folders


def work_for(data: Data) -> Work:
    """The cache and the workers of the run that this notebook is part of, or else its own."""
    run = RunContext.current()
    if run.fingerprint and run.fingerprint != data.fingerprint:
        raise InputError("The study file or its data changed during the run. Run it again.")
    threadpool_limits(1)
    cache = run.cache or _own_cache(data.study.name)
    return Work(cache, run.jobs or joblib.cpu_count(), run.scheduler)


def _own_cache(name: str) -> Path:
    """Where a notebook caches when it runs alone."""
    if "PETIL_CACHE" in os.environ:
        return Path(os.environ["PETIL_CACHE"])
    private = Path("reports", f"{name}.private")
    private.mkdir(0o700, parents=True, exist_ok=True)
    private.chmod(0o700)
    return private / "cache"


def _refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, and would go on to analyse the demo."""

    def assigned(cells: Iterable[str]) -> set[str]:
        return {name for cell in cells for name in re.findall(r"(?m)^(\w+) = ", cell)}

    history = getattr(get_ipython(), "user_ns", {}).get("In", [])
    declared = assigned(history[1:2])
    given = assigned(cell for cell in history if cell.startswith("# Parameters"))
    if unknown := given - declared:
        raise InputError(f"Unknown parameter '{min(unknown)}'. This notebook takes: {', '.join(sorted(declared))}.")
