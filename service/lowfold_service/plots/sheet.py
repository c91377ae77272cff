"""The figure that every plot is drawn on: its style, its text and its bytes."""

import io
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, style
from matplotlib.figure import Figure

from lowfold.model import Model
from lowfold_service.plots.kinds import Format

INK, MUTED, FAINT = "#1b2430", "#5a6675", "#e3e7ec"
BLUE, ORANGE = "#0072b2", "#d55e00"
WIDTH = 10.5  # inches

# Used where installed, for scripts that matplotlib's own DejaVu Sans lacks.
_WIDER_FONTS = ("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Arial Unicode MS")
# It has a box for every character. Naming it lets text that only a viewer of the SVG can draw be measured.
_LAST_RESORT = "Last Resort High-Efficiency"
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lowfold",
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": "#b8c0ca",
    "axes.labelcolor": MUTED,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": "#b8c0ca",
    "ytick.color": "#b8c0ca",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "figure.labelsize": 9,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
}
_DRAWING = threading.Lock()  # matplotlib's settings and fonts are global.


class Sheet:
    def __init__(self, form: Format) -> None:
        self.figure = Figure(layout="constrained")
        self._form = form

    def size(self, height: float, width: float = WIDTH) -> Figure:
        self.figure.set_size_inches(width, height)
        return self.figure

    def footnote(self, *sentences: str) -> None:
        self.figure.supxlabel(" ".join(filter(None, sentences)), color=MUTED, wrap=True)

    def names(self, texts: Iterable[str], width: int = 28) -> list[str]:
        """Users' names, short enough to draw and still distinct."""
        short = [self._shorten(text, width) for text in texts]
        uses = Counter(short)
        return [name if uses[name] == 1 else f"{name} #{i + 1}" for i, name in enumerate(short)]

    def _shorten(self, text: str, width: int) -> str:
        """Long names tend to differ at an end, so the middle goes."""
        if len(text) > 2 * width:
            text = text[:width] + text[-width:]
        letters = [self._spell(letter) for letter in text]
        if sum(map(_width, letters)) <= width:
            return "".join(letters) if text.strip() else repr(text)
        head, tail = _leading(letters, width * 0.55), _leading(letters[::-1], width * 0.45 - 1)
        return "".join([*head, "…", *tail[::-1]])

    def _spell(self, letter: str) -> str:
        """A character that would be invisible, or a box, is written as its escape."""
        if letter.isprintable() and (self._form == "svg" or ord(letter) in _glyphs()):
            return letter
        return letter.encode("unicode_escape").decode()


def _width(letter: str) -> int:
    return 2 if east_asian_width(letter[0]) in "WF" else len(letter)


def _leading(letters: list[str], width: float) -> list[str]:
    taken = []
    for letter in letters:
        if (width := width - _width(letter)) < 0:
            break
        taken.append(letter)
    return taken


@cache
def _families() -> list[str]:
    installed = font_manager.get_font_names()
    return ["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed)]


@cache
def _glyphs() -> frozenset[int]:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in _families())
    return frozenset(code for font in fonts for code in font.get_charmap())


def render(draw: Callable[[Sheet, Model], None], model: Model, form: Format) -> bytes:
    file = io.BytesIO()
    with _DRAWING:
        settings: dict[Any, Any] = _STYLE | {"font.family": [*_families(), "sans-serif", _LAST_RESORT]}
        with style.context(["default", settings]):
            sheet = Sheet(form)
            draw(sheet, model)
            sheet.figure.savefig(file, format=form, dpi=150, metadata={"Date": None})
    return file.getvalue()
