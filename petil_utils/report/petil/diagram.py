"""The map of the PETIL pipeline."""

from matplotlib.figure import Figure

from ..show import PALETTE, panels

STAGES = {
    "Prepare": "Split\nImpute (MIDAS)\nDrop collinear pairs\nCheck sample size",
    "Select": "Rank by forest\nAdd one at a time\nStop at the plateau",
    "Train": "Scale\nSearch C and gamma\nCalibrate\nCut at the best MCC",
    "Evaluate": "Test set\nExternal cohorts\nRefit it all in folds",
}


def pipeline_figure() -> Figure:
    """A box for each stage, with arrows between them."""
    fig, axes = panels(len(STAGES), columns=len(STAGES), height=1.5)
    for ax, (stage, steps) in zip(axes, STAGES.items()):
        ax.text(0.45, 0.42, steps, ha="center", va="center", size=8, linespacing=1.5)
        ax.fill([0.02, 0.88, 0.88, 0.02], [0, 0, 0.85, 0.85], color=PALETTE[0], alpha=0.12, lw=0)
        ax.set(xlim=(0, 1), ylim=(0, 0.85))
        ax.set_title(stage, x=0.45)
        ax.set_axis_off()
    for ax in axes[:-1]:
        ax.text(1.0, 0.42, "→", ha="center", va="center", size=16, color=PALETTE[0])
    return fig
