"""Lines of text that fit, in fonts that have their letters."""

import bisect
import functools
import warnings
from pathlib import Path

import pygame
import pygame.freetype

from gridworld_sensors.drawing.theme import Color

_FAMILIES = ["inter", "segoeui", "helveticaneue", "notosans", "dejavusans", "liberationsans", "arial"]
_WIDER = ["dejavusans", "notosanscjksc", "microsoftyahei", "malgungothic", "pingfangsc", "arialunicodems"]
_CACHED = 4_096


@functools.cache
def _font_files(bold: bool) -> list[str]:
    """The system's plain font, then those with more alphabets, then the one that comes with pygame."""
    with warnings.catch_warnings(action="ignore"):  # a server may have no list of fonts
        found = [pygame.font.match_font(names, bold) for names in (_FAMILIES, *_WIDER)]
    found.append(str(Path(pygame.__file__).with_name(pygame.font.get_default_font())))
    return [path for path in dict.fromkeys(found) if path]


class Typeface:
    """One size of text. It makes its own fonts, since anybody's `pygame.quit()` destroys all fonts."""

    def __init__(self, size: int, bold: bool = False) -> None:
        pygame.font.init()
        pygame.freetype.init()
        self._size, self._files = size, _font_files(bold)
        self._font = functools.cache(lambda path: pygame.font.Font(path, size))
        self._face = functools.cache(lambda path: pygame.freetype.Font(path, size))
        self._legible = functools.lru_cache(_CACHED)(self._choose_font)
        self.height = self._font(self._files[0]).get_height()
        self.render = functools.lru_cache(_CACHED)(self._render)
        self.width = functools.lru_cache(_CACHED)(self._width)

    def write(
        self, surface: pygame.Surface, text: str, rect: pygame.Rect, color: Color, side: str
    ) -> pygame.Rect:
        """Write inside `rect`, against one side, such as "midleft", and return the area that it took."""
        image = self.render(text, color, rect.width)
        place = pygame.Rect((0, 0), image.get_size() if image else (0, 0))
        setattr(place, side, getattr(rect, side))
        if image:
            place.top = rect.centery - self.height // 2  # one baseline, whatever the letters
            surface.blit(image, place)
        return place

    def _choose_font(self, text: str) -> tuple[pygame.font.Font, str]:
        """The font with most of a text's letters. Any that it lacks are spelt as escapes, not as boxes."""
        text = text[:500]
        if text.isascii() and text.isprintable():
            return self._font(self._files[0]), text
        known = {path: self._face(path).get_metrics(text) for path in self._files}
        best = min(known, key=lambda path: sum(not metrics for metrics in known[path]))
        letters = zip(text, known[best], strict=True)
        return self._font(best), "".join(
            c if has and c.isprintable() else ascii(c)[1:-1] for c, has in letters
        )

    def _width(self, text: str) -> int:
        font, text = self._legible(text)
        return font.size(text)[0]

    def _render(self, text: str, color: Color, width: int) -> pygame.Surface | None:
        """The text, cut short with an ellipsis if it is wider than `width`. None if not a letter fits."""
        font, text = self._legible(text)
        if font.size(text)[0] > width:
            fitting = bisect.bisect(range(1, len(text)), width, key=lambda n: font.size(text[:n] + "…")[0])
            text = text[:fitting] + "…" if fitting else ""
        return font.render(text, True, color) if text and font.size(text)[0] else None
