"""From a matplotlib figure to its pixels and its files, drawing it once for each."""

import io
from pathlib import Path

import matplotlib
from fontTools.subset import Options
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

DPI = 300
SHAPING_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]  # of a font. A PDF has its letters placed already


def laid_out(fig: Figure) -> Image.Image:
    """Settle a figure's layout for good, and give its pixels."""
    fig.set_dpi(DPI)
    canvas = FigureCanvasAgg(fig)
    canvas.draw()
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        fig.set_layout_engine(None)  # with any engine, even "none", saving would begin with a dry run
    if _make_room(fig):
        canvas.draw()
    pixels = canvas.buffer_rgba()
    height, width, _ = pixels.shape
    return Image.frombytes("RGB", (width, height), pixels, "raw", "RGBX")


def thumbnail(image: Image.Image) -> bytes:
    """A PNG of half the size, for a page."""
    small = io.BytesIO()
    image.reduce(2).quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "png")
    return small.getvalue()


def save(fig: Figure, image: Image.Image, folder: Path, name: str) -> None:
    """Write a figure as a PNG and a PDF."""
    image.save(folder / f"{name}.png", dpi=(DPI, DPI), compress_level=3)
    dropped = Options._drop_tables_default  # cutting those tables down would take longer than all the drawing
    dropped.extend(table for table in SHAPING_TABLES if table not in dropped)
    fig.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})


def _make_room(fig: Figure) -> bool:
    """Shrink any title, label or legend that runs off a figure that has been laid out. Whether there was one."""
    labels = [text for ax in fig.axes for text in (ax.title, ax.xaxis.label, ax.yaxis.label) if ax.axison]
    shrunk = False
    for artist in [*labels, *fig.texts, *fig.legends]:
        box = artist.get_window_extent()
        across = max(-box.x0, box.x1 - fig.bbox.width) / max(box.width, 1)
        up = max(-box.y0, box.y1 - fig.bbox.height) / max(box.height, 1)
        overflow = across if box.width > box.height else up
        if overflow > 0.002 and box.width and box.height:
            for text in artist.findobj(Text):
                text.set_fontsize(float(text.get_fontsize()) * max(0.97 - 2.4 * overflow, 0.6))
            shrunk = True
    return shrunk
