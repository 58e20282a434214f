"""The methods section of a report, written from the settings that ran."""

from __future__ import annotations

from ..analysis import Analysis
from ..validation.candidates import Candidate, own_label
from .names import model_name, scheme, target_name
from .regression.added import extensions
from .regression.gaps import imputations
from .regression.linearity import straight_terms
from .regression.specification import Model, models_to_table
from .words import count, listing

SOURCES = {
    "petil": (
        "Olumoyin, Rejniak and colleagues. PETIL: predicting expansion of tumor infiltrating lymphocytes for the"
        " adoptive cell immunotherapy in bladder cancers."
    ),
    "hasnain": (
        "Hasnain Z, Mason J, Gill K, et al. Machine learning models for predicting post-cystectomy recurrence and"
        " survival in bladder cancer patients. PLoS ONE 2019;14:e0210976."
    ),
    "midas": (
        "Lall R, Robinson T. The MIDAS touch: accurate and scalable missing-data imputation with deep learning. Polit"
        " Anal 2022;30:179-96."
    ),
    "nadeau": "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn 2003;52:239-81.",
    "bbc": (
        "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for efficient and"
        " accurate cross-validation. Mach Learn 2018;107:1895-922."
    ),
    "riley": (
        "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing a clinical prediction"
        " model. BMJ 2020;368:m441."
    ),
    "white": "White IR, Royston P. Imputing missing covariate values for the Cox model. Stat Med 2009;28:1982-98.",
    "tripod": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement. BMJ 2024;385:e078378.",
}


class Methods:
    """Each method gives one paragraph, as sentences. ``cited`` numbers the sources in their order of mention."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.study = analysis.study
        self.protocol = analysis.protocol
        self.cited: dict[str, int] = {}

    def cite(self, source: str) -> str:
        return f"[{self.cited.setdefault(source, len(self.cited) + 1)}]"

    def _ran(self, model: str) -> bool:
        return any(model in self.analysis.candidates(outcome) for outcome in self.analysis.outcomes)

    def _flagged(self) -> bool:
        models = [model for outcome in self.analysis.outcomes for model in self.analysis.final(outcome).models.values()]
        return any(name not in self.analysis.data.variables for model in models for name in model.columns)

    def paragraphs(self) -> list[list[str]]:
        found = [self.patients()]
        if self.study.endpoints:
            found.append(self.time_to_event())
        found.append(self.regression())
        if self._ran("petil"):
            found.append(self.petil())
        if self._ran("meta"):
            found.append(self.meta())
        found += [self.comparison(outcome) for outcome in self.analysis.outcomes]
        return [*found, self.other_cohorts(), self.limits()]

    def patients(self) -> list[str]:
        data = self.analysis.data
        protocol = self.protocol
        who = "simulated patients" if self.study.simulated else "patients"
        sentences = [
            f"We analysed {len(data.cohort):,} {who} and {count(len(data.predictors), 'candidate predictor')}."
        ]
        late = [data.label(name) for name, variable in self.study.predictors.items() if variable.timing == "after"]
        if late:
            fate = "included in" if protocol.late_predictors else "left out of"
            sentences.append(f"Predictors known only later ({listing(late)}) were {fate} the prediction models.")
        cohorts = [data.cohort, *(data.external.values() if protocol.external_missing == "impute" else [])]
        if any(cohort.values[data.predictors].isna().any(axis=None) for cohort in cohorts):
            package = "MIDASpy; " if protocol.imputer == "midaspy" else ""
            sentences.append(
                f"Missing predictor values were imputed by a denoising autoencoder, MIDAS {self.cite('midas')} "
                f"({package}{count(protocol.epochs, 'epoch')}, {protocol.draws} draws merged), trained on training "
                "patients only and without the outcome."
            )
        if self._flagged():
            sentences.append(
                "The default regressions for prediction also had an indicator for each predictor that was missing in "
                "ten or more training patients."
            )
        if data.cohort.groups is not None:
            sentences.append("Rows of one patient were kept in one fold.")
        sentences.append(
            f"The sample size was compared with Riley's criteria {self.cite('riley')}, assuming 15% of the largest "
            "possible Cox-Snell R²."
        )
        return sentences

    def time_to_event(self) -> list[str]:
        sentences = []
        for outcome, endpoint in self.study.endpoints.items():
            label = self.study.event_label(outcome)
            if outcome == "recurrence" and self.study.composite_death:
                sentences.append("The event was the first of recurrence or death.")
            if endpoint.censor_at:
                sentences.append(f"Follow-up for {label} ended at {count(endpoint.censor_at, 'year')}.")
            if (self.analysis.data.cohort.outcomes[outcome] == 2).any():
                sentences.append(
                    f"The risk of {label} was described by its cumulative incidence under competing events, and "
                    "Gray's tests with Holm's adjustment."
                )
            else:
                sentences.append(
                    f"Time to {label} was described by Kaplan-Meier estimates, and log-rank "
                    "tests with Holm's adjustment."
                )
        return sentences

    def regression(self) -> list[str]:
        models = [model for model in models_to_table(self.analysis) if model.can_fit(model.rows)]
        timed = [model for model in models if model.response.timed]
        sentences = []
        if len(timed) < len(models):
            sentences.append("Odds ratios came from logistic regression.")
        if timed:
            each_cause = ", with a model for each cause" if any(model.response.competitor for model in timed) else ""
            sentences.append(
                f"Hazard ratios came from Cox regression with Efron's ties{each_cause}, and proportional hazards were "
                "checked by score tests against Kaplan-Meier time."
            )
        if any(term.form == "spline" for model in models for term in model.terms):
            sentences.append("Splines were restricted cubic ones.")
        if any(map(straight_terms, models)):
            sentences.append("Linear terms were tested against restricted cubic splines where the data allowed.")
        if models:
            sentences.append("Each fit was checked for separation, for which the remedy was Firth's correction.")
        for outcome in self.analysis.plans:
            own = [model for model in models if model.response.outcome == outcome]
            if any(model.has_gaps for model in own):
                sentences.append(self._multiple_imputation(own))
        for extension in extensions(self.analysis):
            smaller, larger = (own_label(self.analysis.data, each) for each in extension[1:])
            sentences.append(f"The {larger} was compared with the {smaller}, which it extends.")
        return list(dict.fromkeys(sentences))

    def _multiple_imputation(self, models: list[Model]) -> str:
        response = models[0].response
        outcome = f"the event and the cumulative hazard {self.cite('white')}" if response.timed else "the outcome"
        return (
            f"For the ratios of {response.label}, missing values were imputed {imputations(models)} times by chained "
            f"equations and predictive mean matching, using {outcome}, and pooled by Rubin's rules with Barnard and "
            "Rubin's degrees of freedom."
        )

    def petil(self) -> list[str]:
        protocol = self.protocol
        split = self.analysis.split
        pipeline, _ = self.analysis.fitted()
        search = pipeline["svm"].estimator_
        drawn = "fixed in advance" if self.study.test else "a stratified random split"
        scaling = {"standard": "standardisation", "maxabs": "division by their largest absolute values"}
        rules = {
            "holdout": "the best held-out accuracy",
            "gap": "the smallest gap between training and held-out accuracy",
        }
        margins = "held-out" if protocol.threshold_on == "out_of_fold" else "training"
        sentences = [
            f"The PETIL pipeline {self.cite('petil')} was fitted to a training set of "
            f"{len(split.train):,} patients and "
            f"tested on {len(split.test):,} ({drawn}).",
            f"From each pair of predictors correlated at {protocol.collinearity:g} or more, the one with less mutual "
            "information with the outcome was dropped or, if that was unclear, the one in more pairs.",
            f"The rest were ranked by random-forest importance ({protocol.trees} trees, "
            f"{len(pipeline['select'].accuracy_)} folds) and added until the running maximum of "
            "held-out accuracy gained "
            f"less than {protocol.min_gain:g}.",
            f"After {scaling[protocol.scaler]}, a radial-basis support vector machine was tuned over {len(search.Cs_)} "
            f"values of C and {len(search.gammas_)} of gamma by {search.n_splits_}-fold cross-validation, taking "
            f"{rules[protocol.choice]}.",
            f"Its {margins} margins were calibrated by a rising sigmoid and cut at the highest Matthews correlation.",
        ]
        if protocol.encoding == "codes":
            sentences.append("It used category codes as numbers.")
        if protocol.forest == "sklearn":
            sentences.append("In cross-validation it used a faster implementation of the same forest.")
        if len(self.analysis.cohort) > protocol.svm_rows:
            sentences.append(f"Its SVM learned from a stratified sample of at most {protocol.svm_rows:,} patients.")
        return sentences

    def meta(self) -> list[str]:
        protocol = self.protocol
        sentences = [
            f"The meta-classifier of Hasnain and colleagues {self.cite('hasnain')} is a vote of the best base model, "
            "mixture of experts and stack, built from a support vector machine, its bagged form, nearest neighbours, "
            "AdaBoost, a random forest and gradient boosting.",
            "Its mutual-information filters, random oversampling, tuning and choice of voters (by "
            f"{protocol.rank_by.upper()}) used up to {protocol.inner_folds} inner folds of the training patients.",
        ]
        if len(self.analysis.data.cohort) > protocol.kernel_rows:
            sentences.append(
                f"Its kernel and neighbour models learned from a stratified sample of at most {protocol.kernel_rows:,} "
                "patients."
            )
        return sentences

    def comparison(self, outcome: str) -> list[str]:
        analysis = self.analysis
        plan = analysis.plans[outcome]
        targets = listing(target_name(analysis, target) for target in plan.targets)
        sentences = [
            f"For {targets}, these models were compared in {scheme(analysis, outcome)}, with every step refitted in "
            f"each fold: {listing(map(_described, analysis.candidates(outcome).values()))}.",
            "The AUC counted pairs of patients who were held out together.",
        ]
        if plan.sample.years is not None:
            sentences += self._censoring(outcome)
        if plan.blocks:
            sentences.append("Differences in AUC were given bootstrap intervals.")
        else:
            sentences.append(
                f"Differences in AUC were given intervals corrected for overlapping folds {self.cite('nadeau')}."
            )
        if plan.final:
            sentences.append(f"The final model, {model_name(analysis, plan.final)}, was fixed in advance.")
        else:
            averaged = ", each averaged over the horizons" if len(plan.targets) > 1 else ""
            sentences += [
                f"The choice used the AUC and the scaled Brier score{averaged}. If no AUC was one standard error above "
                "chance, the prevalence was recommended. Otherwise it was the first model, in an order set beforehand "
                "from the study's own and the simplest, whose score was within two standard errors of the best.",
                f"Its AUC was corrected for that choice with {self.protocol.bootstraps:,} bootstrap resamples "
                f"{self.cite('bbc')}.",
            ]
        if test := analysis.permutation_test(outcome):
            sentences.append(
                f"The highest AUC for {target_name(analysis, plan.targets[-1])} in one round of "
                "folds was tested against "
                f"{count(len(test.shuffled), 'permutation')} of the outcomes of {test.patients:,} patients, refitting "
                f"{listing(model_name(analysis, model) for model in test.models)}."
            )
        return sentences

    def _censoring(self, outcome: str) -> list[str]:
        if self.protocol.censoring == "weight":
            sentences = [
                "Patients censored before a horizon were accounted for by inverse-probability-of-censoring weights, in "
                "scoring and in fitting any model of one horizon."
            ]
        else:
            sentences = [
                "Patients censored before a horizon were excluded from scoring and from models of one horizon."
            ]
        plan = self.analysis.plans[outcome]
        if (plan.cohort.outcomes[outcome] == 2).any() and not (plan.sample.y == 2).any():
            sentences.append("In these models, death was treated as censoring.")
        return sentences

    def other_cohorts(self) -> list[str]:
        external = self.analysis.data.external
        by = self.study.validate_by
        sentences: list[str] = []
        if not self.analysis.outcomes:
            return sentences
        if by and by.centre:
            sentences.append(
                "The final model's performance was pooled over centres by random effects (Paule-Mandel variance, "
                "Hartung-Knapp interval), with a prediction interval where three centres allowed one."
            )
        if external:
            cohorts = listing(f"{name} (n = {len(cohort):,})" for name, cohort in external.items())
            sentences.append(f"The models were fitted to all development patients and applied unchanged to: {cohorts}.")
        if external and self.protocol.external_missing == "zero":
            sentences.append("There, missing values were set to zero.")
        return sentences

    def limits(self) -> list[str]:
        lowered = self.analysis.data.lowered
        changes = [f"{name.replace('_', ' ')} from {usual:,} to {now:,}" for name, (usual, now) in lowered.items()]
        sentences = [f"The report has a TRIPOD+AI checklist {self.cite('tripod')}."]
        if changes:
            sentences.insert(0, f"For a cohort of this size, the software's stated rule lowered {listing(changes)}.")
        return sentences


def _described(candidate: Candidate) -> str:
    return f"{candidate.label} ({candidate.how})" if candidate.how else candidate.label
