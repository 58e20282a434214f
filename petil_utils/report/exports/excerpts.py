"""Finding, among a report's blocks, those that a manuscript takes. Whatever the notebooks lack comes back empty."""

import re
from itertools import takewhile

from ..chapters import SUMMARY
from ..comparisons import exhibit
from .content import Block, Chapter
from .numbering import as_supplement

SENTENCES = ("say", "finding", "caution")


class Excerpts:
    """Figures and tables come with their numbers in the supplement. ``finals`` names each outcome's final model."""

    def __init__(self, chapters: list[Chapter], finals: dict[str, str]) -> None:
        self.finals = finals
        self.blocks = {
            int(chapter.name[:2]): [block for block in chapter.blocks if block["kind"] != "code"]
            for chapter in as_supplement(chapters)
        }

    def _of(self, chapter: int, kind: str) -> list[Block]:
        return [block for block in self.blocks.get(chapter, []) if block["kind"] == kind]

    # Text

    def findings(self, chapter: int) -> list[str]:
        """A chapter's key findings."""
        return [block["text"] for block in self._of(chapter, "finding")]

    def cautions(self) -> list[str]:
        return [block["text"] for block in self._of(SUMMARY, "caution")]

    def paragraph(self, title: str) -> str:
        """The text of one of the summary's titled paragraphs."""
        texts = (block["text"] for block in self._of(SUMMARY, "paragraph") if block["title"] == title)
        return next(texts, "")

    def under(self, heading: str) -> list[str]:
        """The sentences that follow one of the summary's computed headings."""
        blocks = self.blocks.get(SUMMARY, [])
        for position, block in enumerate(blocks):
            if block["kind"] == "heading" and block["text"] == heading:
                following = takewhile(lambda each: each["kind"] in SENTENCES, blocks[position + 1 :])
                return [each["text"] for each in following]
        return []

    def lead_in(self, table: Block) -> str:
        """The computed sentences that come straight before a table."""
        blocks = self.blocks[int(table["name"][:2])]
        before = blocks[: blocks.index(table)]
        if before and before[-1]["kind"] == "say":
            return before[-1]["text"]
        return ""

    def references(self) -> dict[str, str]:
        """Each source, by its number in the summary."""
        tables = self.named("Table", SUMMARY, "references")
        return {row[0]: row[-1] for table in tables for row in table["rows"]}

    # Figures and tables

    def named(self, kind: str, chapter: int, pattern: str) -> list[Block]:
        """A chapter's figures or tables whose names match a regular expression."""
        return [block for block in self._of(chapter, kind) if re.fullmatch(pattern, block["name"][3:])]

    def ratios(self, outcome: str) -> list[Block]:
        """The table of the final model's odds or hazard ratios."""
        return self.named("Table", 12, re.escape(f"ratios_{outcome}_{self.finals[outcome]}"))

    def equation(self, outcome: str) -> list[Block]:
        """The final model's coefficients for each cause or horizon, and any baseline."""
        coefficients = self._of_final("Table", "equation", outcome, r"(_competing|_[\d.]+y)?")
        return [*coefficients, *self._of_final("Table", "baseline", outcome)]

    def worked_example(self, outcome: str) -> list[Block]:
        """What stands in for a gap, and the example."""
        return [*self._of_final("Table", "predictors", outcome), *self._of_final("Table", "example", outcome)]

    def nomograms(self, outcome: str) -> list[Block]:
        """The final model's nomogram. Under competing risks there are two, and a chart of their totals."""
        rulers = self._of_final("Figure", "nomogram", outcome, "(_competing)?")
        return [*rulers, *self._of_final("Figure", "totals", outcome)]

    def _of_final(self, kind: str, name: str, outcome: str, suffix: str = "") -> list[Block]:
        model = re.sub(r"[^A-Za-z0-9_-]+", "_", self.finals[outcome])
        return self.named(kind, 15, f"{exhibit(name, outcome)}_{model}{suffix}")
