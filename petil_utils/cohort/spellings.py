"""When two pieces of text are one value. They are different unless they are plainly its spellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

SYNONYMS = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
WHOLE_NUMBER = re.compile(r"(-?\d+)(\.0+|,00?)")
SHORT_DECIMAL = re.compile(r"[+-]?\d{1,12}([.,]\d\d?|\.\d+)?")
PREFIXED_STAGE = re.compile(r"(?P<prefix>y?[cp])?(?P<stage>[tnm]([0-4]\w{0,3}|a|is|x))")
# Where case is the meaning: pairs of alleles (Aa, Se/se), lone letters, and short codes such as CcDee or mM.
CASE_CODED = re.compile(
    r"(?i:(([a-z]{1,2})[/|]?\2)+|[a-eg-lo-xz])|(?=[A-Za-z]{2,6}$)(.*[a-z][A-Z].*|[A-Z]{2,}[a-z]{1,2})"
)


def tidy(text: str) -> str:
    """Text without its differences of spacing and of character width."""
    return " ".join(unicodedata.normalize("NFC", text).translate(FULL_WIDTH).split())


def fold(text: str) -> str:
    """Text without its differences of case and spacing."""
    return tidy(text).casefold()


def plain_number(text: str) -> str:
    """'1.0' as '1'. Other text is only tidied."""
    whole = WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else tidy(text)


def key(text: str) -> str:
    """The same for ' Yes.', 'y' and 'TRUE', and for '1' and '1.0'."""
    text = plain_number(fold(text))
    if text[-2:-1].isalpha():
        text = text.removesuffix(".")
    return SYNONYMS.get(text, text)


def keys(values: Iterable[str], after_therapy: bool = False) -> dict[str, str]:
    """A key for each value of one column, shared by the spellings of one value.

    The rest of the column decides two things: whether case matters, and whether pT2 is T2. A stage taken
    after therapy, ypT2, is another thing unless ``after_therapy`` allows it.
    """
    found = {value: key(value) for value in values}
    stages = {value: stage for value, text in found.items() if (stage := PREFIXED_STAGE.fullmatch(text))}
    prefixes = {stage["prefix"] for stage in stages.values()} - {None}
    numbered = any(stage["stage"][1].isdigit() for stage in stages.values())  # CTX and PTX are drugs
    if numbered and len(prefixes) == 1 and (after_therapy or prefixes <= {"c", "p"}):
        found |= {value: stage["stage"] for value, stage in stages.items()}

    exempt = {"no", "yes"}
    if {"i", "iii", "iv"} & set(found.values()):
        exempt |= {"i", "ii"}
    if numbered:
        exempt |= {found[value] for value in stages}
    case_coded = {text for value, text in found.items() if CASE_CODED.fullmatch(tidy(value))} - exempt
    return found | {value: tidy(value) for value, text in found.items() if text in case_coded}


def match[Meaning](declared: Mapping[str, Meaning], cells: Iterable[str]) -> dict[str, Meaning]:
    """The meaning of each cell that spells a declared value. An exact spelling always wins.

    Last of all, 'aa' may stand for a declared 'AA', or '01' for '1', if nothing else in the column could.
    """
    cells = list(cells)
    if not declared:
        return {}
    plain = keys([*declared, *cells])
    loose = {value: _loosely(text) for value, text in keys([*declared, *cells], after_therapy=True).items()}
    rivals = defaultdict(set)
    for cell in cells:
        rivals[loose[cell]].add(plain[cell])
    unrivalled = [cell for cell in cells if len(rivals[loose[cell]]) == 1]

    exact = {cell: declared[cell] for cell in cells if cell in declared}
    return _by_spelling(declared, unrivalled, loose) | _by_spelling(declared, cells, plain) | exact


def _loosely(text: str) -> str:
    if SHORT_DECIMAL.fullmatch(text):
        return repr(float(text.replace(",", ".")))
    return text.casefold()


def _by_spelling[Meaning](
    declared: Mapping[str, Meaning], cells: list[str], spelling: dict[str, str]
) -> dict[str, Meaning]:
    meanings: dict[str, list[Meaning]] = defaultdict(list)
    for value, meaning in declared.items():
        if meaning not in meanings[spelling[value]]:
            meanings[spelling[value]].append(meaning)
    return {cell: meanings[spelling[cell]][0] for cell in cells if len(meanings[spelling[cell]]) == 1}
