"""The ids by which one part of a report links to another. A figure and a table may share a name, but not an id."""

import re


def of_exhibit(kind: str, name: str) -> str:
    """As in 'table-01_flow', for a 'Table' whose name starts with its chapter."""
    return f"{kind.lower()}-{name}"


def of_paragraph(chapter: int, title: str) -> str:
    """As in 'text-16_sample_size'."""
    words = re.findall(r"\w+", title.lower())
    return f"text-{chapter:02}_{'_'.join(words)}"
