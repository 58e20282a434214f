"""The figure of a landmark analysis."""

from matplotlib.figure import Figure

from ...cohort.data import Data
from . import figures, sentences
from .groupings import GroupCurves


def landmark_figure(data: Data, compared: GroupCurves, horizons: list[float]) -> tuple[Figure, str]:
    """Curves that start at the study's landmark, and their caption."""
    landmark = data.study.landmark
    return figures.by_group(compared, horizons, start=landmark), sentences.landmark_figure(compared, landmark)
