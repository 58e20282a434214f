"""The last check before a report is published: none of the study's ids is in it."""

import html
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..cohort.data import Data
from ..errors import InputError
from .notebooks import released_code

WORD = r"[^\W_]+"
WITH_TEXT = re.compile(r"(document|Strings)\.xml|model\.json")  # in a Word file, a workbook or a model
NOT_TEXT = re.compile(
    r"[A-Za-z0-9+/]{200,}"  # an image
    r"|<style>.*?</style>|<script>.*?</script>|</?[A-Za-z?][^<>]*>"  # markup
    r'|"id": "[^"]*"|\\[nt]'  # of a notebook's JSON
    r"|(?<![\w.])\d+\.\d*[1-9]\d*(?![\w.])",  # a decimal number
    re.DOTALL,
)


def telling_ids(ids: Iterable[str]) -> set[str]:
    """The ids that could not be in a report by chance, as 17, S12 or one of a dense run of numbers could."""
    ids = set(ids)
    lengths = Counter(len(each) for each in ids if each.isdigit())

    def is_telling(each: str) -> bool:
        if each.isdigit():
            return len(each) >= 6 and lengths[len(each)] < 10 ** (len(each) - 3) and not each.endswith("000")
        if any(character.isdigit() for character in each):
            return len(each) >= 4 and not re.fullmatch(r"S\d{1,3}|[\d.,-]{1,6}", each)
        return len(each) >= 8

    return set(filter(is_telling, ids))


def _text_of(path: Path) -> str:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            parts = [archive.read(name) for name in archive.namelist() if WITH_TEXT.search(name)]
    else:
        parts = [path.read_bytes()]
    return html.unescape(NOT_TEXT.sub(" ", b" ".join(parts).decode(errors="replace")))


def files_with_ids(folder: Path, ids: set[str]) -> list[str]:
    """The files that hold any of these ids as a whole word. A figure's text is read from its notebook."""
    shapes = {WORD.join(map(re.escape, re.split(WORD, each))) for each in ids}
    patterns = [re.compile(rf"(?<![^\W_])(?=({shape}))") for shape in shapes]
    found = []
    for path in sorted(folder.rglob("*")):
        if ids and path.is_file() and path.suffix not in (".png", ".pdf"):
            text = _text_of(path)
            if any(ids.intersection(pattern.findall(text)) for pattern in patterns):
                found.append(path.relative_to(folder).as_posix())
    return found


def refuse_ids(folder: Path, data: Data) -> None:
    """Stop if the folder holds an id, other than one that is also a variable's name or a word of PETIL's own code."""
    cohorts = [data.cohort, *data.external.values()]
    ids = telling_ids(each for cohort in cohorts for each in cohort.private["id"].unique()) - set(data.variables)
    ids -= set(re.findall(WORD, released_code()))
    if found := files_with_ids(folder, ids):
        raise InputError(
            f"The report was not published, because a patient's id is in {', '.join(found[:4])}. Remove it from the "
            "study file's text, from the variables, or from what your notebooks display."
        )
