"""A short draft of a paper. Its sentences, figures and tables are the report's own, with places left for authors."""

import re
from collections.abc import Iterable
from pathlib import Path

from docx.enum.text import WD_COLOR_INDEX

from ...schema import Reporting
from ...study import Study
from .. import abstract, summary, tripod
from ..chapters import SUMMARY
from ..words import listing
from .content import Block, Chapter
from .excerpts import Excerpts
from .word import WordFile

OF_AN_OUTCOME = "(_death|_recurrence)?"  # how the name of a figure may end
LONGEST_EQUATION = 80  # rows; a longer one stays in the supplement
RATIOS = "Odds and hazard ratios"  # a paragraph that is wanted only with a table of them

# Under each subheading, a key of `reporting` in lower case, or else the title of a paragraph of the summary's methods.
METHODS = {
    "Patients": ["data_sources", "setting", "dates", "eligibility", "treatments", "preparation", "Patients"],
    "Outcomes": ["Outcomes", "outcome_assessment", "outcome_assessors", "outcome_blinding"],
    "Predictors": ["Predictors", "predictor_choice", "predictor_measurement", "predictor_assessors"],
    "Sample size and missing values": ["study_size", "Sample size", "Missing values"],
    "Models": ["Candidate models", "The PETIL pipeline", "The meta-classifier", RATIOS],
    "Validation": [
        "Internal validation",
        "Choice of model",
        "Measures",
        "Intervals",
        "Permutation test",
        "Predictions",
        "external_differences",
        "Risks and calls",
        "fairness",
    ],
}
DECLARATIONS = [
    *("ethics", "funding", "conflicts", "protocol", "registration"),
    *("data_access", "code_access", "model_access", "involvement"),
]
ASKED_FOR = {  # a place is marked for these if they are not given; the checklist asks for the rest
    *("title", "background", "intended_use", "data_sources", "setting", "dates", "eligibility", "treatments"),
    *("outcome_assessment", "predictor_choice", "predictor_measurement", "interpretation", "limitations"),
    *("ethics", "funding", "conflicts", "data_access"),
}


class Draft:
    """A manuscript as it is written. It numbers each figure, table and source when the text first cites it."""

    def __init__(self, word: WordFile, report: Excerpts, study: Study, own_words: Iterable[str]) -> None:
        self.word = word
        self.report = report
        self.about = study.about or ""
        self.statements = study.reporting.statements()
        self.exhibits: dict[str, list[Block]] = {"Table": [], "Figure": []}
        self.sources: list[str] = []
        self._subheading = ""
        lookalikes = sorted((words for words in own_words if re.search(r"\[\d+\]", words)), key=len, reverse=True)
        self._citation = re.compile("|".join([*map(re.escape, lookalikes), r"\[(\d+)\]"]))

    def section(self, title: str) -> None:
        self._subheading = ""
        self.word.heading(title, 1)

    def subsection(self, title: str) -> None:
        """Its heading is written only once there is something under it."""
        self._subheading = title

    def _open_subsection(self) -> None:
        if self._subheading:
            self.word.heading(self._subheading, 2)
        self._subheading = ""

    def say(self, *sentences: str) -> None:
        """A paragraph of those sentences that are not empty."""
        if text := " ".join(filter(None, sentences)):
            self._open_subsection()
            self.word.paragraph(text)

    def ask(self, request: str) -> None:
        """Mark a place for the authors."""
        self._open_subsection()
        self.word.paragraph().add_run(f"[Authors: {request}]").font.highlight_color = WD_COLOR_INDEX.YELLOW

    def authors(self, *keys: str) -> None:
        """What the authors gave under these keys of `reporting`, or else a place for it."""
        for key in keys:
            if key in self.statements:
                self.say(self.statements[key][1])
            elif key in ASKED_FOR:
                asks = next(item.asks for item in tripod.items() if key in item.keys)
                self.ask(f"{asks}. Write it here, or under reporting.{key} in the study file.")

    def cite(self, opening: str, blocks: list[Block]) -> str:
        """Take in some figures, or some tables, and give the sentence that cites them."""
        taken = []
        for block in blocks:
            of_its_kind = self.exhibits[block["kind"]]
            of_its_kind.append(block | {"number": str(len(of_its_kind) + 1)})
            taken.append(of_its_kind[-1])
        return _pointer(opening, taken)

    def with_own_references(self, text: str) -> str:
        """A paragraph of the methods, renumbered. A label of the study's that looks like a citation is left alone."""
        references = self.report.references()

        def renumbered(match: re.Match[str]) -> str:
            if match[1] not in references:
                return match[0]
            source = references[match[1]]
            if source not in self.sources:
                self.sources.append(source)
            return f"[{self.sources.index(source) + 1}]"

        return self._citation.sub(renumbered, text)


def _pointer(opening: str, blocks: list[Block]) -> str:
    """As in 'The model is in Tables 2 and 3.'"""
    if not blocks:
        return ""
    plural = "s" if len(blocks) > 1 else ""
    numbers = listing((block["number"] for block in blocks), most=len(blocks))
    return f"{opening} {blocks[0]['kind']}{plural} {numbers}."


def write_manuscript(
    chapters: list[Chapter], path: Path, study: Study, finals: dict[str, str], own_words: Iterable[str] = ()
) -> None:
    """``finals`` names each outcome's final model, and ``own_words`` are the study's labels.

    Figures are read from figures/ beside ``path``.
    """
    title = " ".join(study.reporting.title.split()) or study.title or study.name
    word = WordFile(path, title, study.simulated)
    word.number_pages()
    draft = Draft(word, Excerpts(chapters, finals), study, own_words)
    for write in (_front, _introduction, _methods, _results, _discussion, _declarations, _references, _exhibits):
        write(draft)
    word.save()


def _front(draft: Draft) -> None:
    if "title" not in draft.statements:
        draft.authors("title")
    draft.ask("Names and affiliations.")
    draft.section("Abstract")
    if "abstract" in draft.statements:
        draft.authors("abstract")
    else:
        draft.ask("A sentence or two of clinical background.")
    for heading in abstract.HEADINGS:
        if texts := draft.report.under(heading):
            draft.word.titled(heading, " ".join(texts))


def _introduction(draft: Draft) -> None:
    draft.section("Introduction")
    draft.authors("background", "intended_use", "inequalities")
    draft.say(draft.report.paragraph("Aim"))


def _methods(draft: Draft) -> None:
    report = draft.report
    has_ratios = any(map(report.ratios, report.finals))
    draft.section("Methods")
    draft.say(draft.about)
    for subheading, parts in METHODS.items():
        draft.subsection(subheading)
        for part in parts:
            if part in Reporting.model_fields:
                draft.authors(part)
            elif part != RATIOS or has_ratios:
                draft.say(draft.with_own_references(report.paragraph(part)))
    draft.subsection("")
    draft.say("The supplement gives the methods in full, and every other analysis.")


def _results(draft: Draft) -> None:
    report = draft.report
    draft.section("Results")
    draft.subsection("Patients")
    draft.say(
        draft.cite("The flow of patients is shown in", report.named("Figure", SUMMARY, "flow")),
        draft.cite("The patients are described in", report.named("Table", 1, "table_one")),
        *report.findings(1),
    )
    draft.say(*report.findings(9))

    draft.subsection("Performance in the development patients")
    for text in report.under(summary.IN_DEVELOPMENT):
        draft.say(text)
    draft.say(
        draft.cite(
            "Calibration and net benefit are shown in", report.named("Figure", 13, f"final_model{OF_AN_OUTCOME}")
        ),
        draft.cite("Every candidate's discrimination is in", report.named("Table", 13, "discrimination")),
        _pointer("The quality of their risks is in", report.named("Table", 13, "risks")),
    )

    draft.subsection("The final model")
    for outcome in report.finals:
        _final_model(draft, outcome)
    draft.say(*report.findings(12), _pointer("What it adds in prediction is in", report.named("Table", 12, "added_.*")))

    draft.subsection("External validation")
    figures = report.named("Figure", 14, rf"external_\d+{OF_AN_OUTCOME}")
    draft.say(
        *report.under(summary.ELSEWHERE), draft.cite("External calibration and net benefit are shown in", figures)
    )


def _final_model(draft: Draft, outcome: str) -> None:
    """A regression's ratios, or else its equation. Any other kind of model has neither."""
    report = draft.report
    equation = report.equation(outcome)
    sentences = [report.lead_in(table) for table in equation[:1]]
    if ratios := report.ratios(outcome):
        sentences.append(draft.cite("The model's ratios are in", ratios))
        sentences.append(_pointer("Its equation is in", equation))
    elif sum(len(table["rows"]) for table in equation) > LONGEST_EQUATION:
        sentences.append(_pointer("The equation is in", equation))
    else:
        sentences.append(draft.cite("The equation is in", equation))
    sentences.append(
        _pointer("Its predictors' usual values and a worked example are in", report.worked_example(outcome))
    )
    draft.say(*sentences, draft.cite("It is drawn as a nomogram in", report.nomograms(outcome)))


def _discussion(draft: Draft) -> None:
    report = draft.report
    draft.section("Discussion")
    draft.authors("interpretation", "users")
    draft.subsection("Limitations")
    draft.say(*report.cautions())
    draft.say(report.paragraph(abstract.LIMITS))
    draft.authors("limitations")
    draft.subsection("Next steps")
    draft.say(report.paragraph(abstract.NEXT_STEP))
    draft.authors("next_steps")


def _declarations(draft: Draft) -> None:
    draft.section("Declarations")
    for key in DECLARATIONS:
        if key in draft.statements:
            draft.word.titled(*draft.statements[key])
        else:
            draft.authors(key)


def _references(draft: Draft) -> None:
    if draft.sources:
        draft.section("References")
    for number, source in enumerate(draft.sources, 1):
        draft.say(f"{number}. {source}")


def _exhibits(draft: Draft) -> None:
    if not any(draft.exhibits.values()):
        return
    draft.word.new_page()
    draft.section("Tables and figures")
    for table in draft.exhibits["Table"]:
        draft.word.table(table)
    for figure in draft.exhibits["Figure"]:
        draft.word.figure(figure)
