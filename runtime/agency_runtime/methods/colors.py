"""`color`, which styles text for a terminal."""

from collections.abc import Callable

from agency_runtime.values import to_text

from .table import GLOBAL, snake_case


def _style(name: str, code: int) -> Callable[..., str]:
    def paint(*parts: object) -> str:
        return f"\x1b[{code}m{' '.join(map(to_text, parts))}\x1b[0m"

    return GLOBAL.row(f"color.{name}", "(...parts: any): string", f"color_{snake_case(name)}")(
        paint
    )


color_bold = _style("bold", 1)
color_dim = _style("dim", 2)
color_italic = _style("italic", 3)
color_underline = _style("underline", 4)
color_inverse = _style("inverse", 7)
color_strikethrough = _style("strikethrough", 9)
color_black = _style("black", 30)
color_red = _style("red", 31)
color_green = _style("green", 32)
color_yellow = _style("yellow", 33)
color_blue = _style("blue", 34)
color_magenta = _style("magenta", 35)
color_cyan = _style("cyan", 36)
color_white = _style("white", 37)
color_gray = _style("gray", 90)
color_bg_black = _style("bgBlack", 40)
color_bg_red = _style("bgRed", 41)
color_bg_green = _style("bgGreen", 42)
color_bg_yellow = _style("bgYellow", 43)
color_bg_blue = _style("bgBlue", 44)
color_bg_magenta = _style("bgMagenta", 45)
color_bg_cyan = _style("bgCyan", 46)
color_bg_white = _style("bgWhite", 47)
