"""Whether a cohort makes sense. The same checks serve `init`, `check`, `run` and external cohorts.

Each check raises an InputError where the result would be wrong, naming the key that settles it. Where the result
may be right it returns cautions, which the report prints beside its verdict. So a caution holds no id and no row.
"""

from ...errors import Problems
from ...schema import Variable
from ...study import Study
from ..data import Reading
from .exclusions import check_exclusions
from .follow_up import check_follow_up
from .giveaways import check_giveaways
from .missing_codes import check_missing_codes
from .repeats import check_repeats


def check_reading(reading: Reading, study: Study, variables: dict[str, Variable], problems: Problems) -> list[str]:
    """Add one table's faults to ``problems``, and return its cautions."""
    cautions = []
    for check in (check_repeats, check_missing_codes, check_exclusions, check_follow_up, check_giveaways):
        with problems.noted():
            cautions += check(reading, study, variables)
    return cautions
