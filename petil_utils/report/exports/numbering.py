"""Numbering what a report has, in order. Notebooks keep their own numbers, which have gaps, in their files' names."""

from collections import Counter
from dataclasses import replace

from .content import Chapter


def in_order(chapters: list[Chapter]) -> list[Chapter]:
    """The first page is unnumbered, and has Figure 1. Chapters then run from 1, and chapter 2 has Figure 2.1."""
    numbered = []
    for place, chapter in enumerate(chapters):
        prefix = f"{place}." if place else ""
        numbered.append(_with_numbers(chapter, place, prefix, Counter()))
    return numbered


def as_supplement(chapters: list[Chapter]) -> list[Chapter]:
    """The same chapters, with figures and tables numbered S1, S2 and so on throughout."""
    counts: Counter[str] = Counter()
    return [_with_numbers(chapter, place, "S", counts) for place, chapter in enumerate(chapters)]


def _with_numbers(chapter: Chapter, place: int, prefix: str, counts: Counter[str]) -> Chapter:
    blocks = []
    for block in chapter.blocks:
        if block["kind"] in ("Figure", "Table"):
            counts[block["kind"]] += 1
            block = block | {"number": f"{prefix}{counts[block['kind']]}"}
        blocks.append(block)
    return replace(chapter, blocks=blocks, place=place)
