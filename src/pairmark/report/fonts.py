"""Finding installed fonts for names in scripts that matplotlib's own font lacks."""

from functools import lru_cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

USUAL = "DejaVu Sans"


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
        except (OSError, RuntimeError):
            continue
        if not missing:
            break
    return tuple(families)
