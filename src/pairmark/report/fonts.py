"""A small font for ordinary figures, and installed fonts for names in scripts that matplotlib's own lacks."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from fontTools import subset
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

USUAL = "DejaVu Sans"
_REGULAR = font_manager.FontProperties(family=[USUAL], style="normal", weight="normal", stretch="normal")
_COMMON = {*map(chr, range(32, 256)), *"\n…\N{MINUS SIGN}"}


@contextmanager
def small_font() -> Iterator[Path]:
    """The usual font, cut to the common characters. Cutting down the whole one is half the time of drawing a PDF."""
    options = subset.Options(legacy_kern=True, glyph_names=True, notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subset.load_font(str(font_manager.findfont(_REGULAR)), options) as font,
    ):
        cutter = subset.Subsetter(options)
        cutter.populate(text="".join(_COMMON))
        cutter.subset(font)
        font.save(path := Path(folder) / "small.ttf")
        yield path


def use_font(figure: Figure, path: Path) -> None:
    """For each text that `small_font` can write."""
    for text in figure.findobj(Text):
        if text.get_fontweight() == "normal" and set(text.get_text()) <= _COMMON:
            text.get_fontproperties().set_file(path)


def fallback_families(figure: Figure) -> tuple[str, ...]:
    characters = {ord(character) for text in figure.findobj(Text) for character in text.get_text()}
    missing = {code for code in characters if code > 127}
    if missing:
        missing -= font_manager.get_font(font_manager.findfont(USUAL)).get_charmap().keys()
    return _families_with(frozenset(missing)) if missing else ()


@lru_cache
def _families_with(characters: frozenset[int]) -> tuple[str, ...]:
    missing, families = set(characters), []
    # matplotlib's own list is cached, and misses any font that was installed since.
    paths = {*font_manager.findSystemFonts(), *(font.fname for font in font_manager.fontManager.ttflist)}
    for path in sorted(paths, key=lambda path: ("regular" not in path.lower(), path)):
        try:
            font = font_manager.get_font(path)
            covered = missing & font.get_charmap().keys()
            # This one has a placeholder for every character.
            if covered and not font.family_name.startswith("Last Resort"):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
        except OSError, RuntimeError:
            continue
        if not missing:
            break
    return tuple(families)
