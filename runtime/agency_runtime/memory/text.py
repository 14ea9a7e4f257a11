"""How texts are compared: by their words, and by their vectors."""

import hashlib
import math
from array import array
from collections.abc import Sequence
from functools import cache
from operator import mul
from typing import Any

_LONGEST_WORD = 60
_LONGEST_NAME = 8
_COMMON = frozenset(
    """a about an and any are as at be been but by can could did do does for from had has have he
    her his how i if in is it its me my of on or our s she should so t that the their them there
    they this to was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)


@cache
def _word() -> Any:
    import regex

    # These scripts have no spaces, so each character is a word. C, C# and C++ are three names.
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
    return regex.compile(rf"(?V1)[{unspaced}]|[\w--[{unspaced}]]{{1,{_LONGEST_WORD}}}[+#]{{0,2}}")


def words(text: str) -> list[str]:
    found: list[str] = _word().findall(text.casefold())
    return found


def name_key(name: str) -> str:
    """What the spellings of one name have in common. It is short enough for an index."""
    return (" ".join(words(name)) or name)[:200]


def possible_names(text: str) -> list[str]:
    said = words(text)
    spans = (said[at : at + n] for n in range(_LONGEST_NAME, 0, -1) for at in range(len(said)))
    return list(dict.fromkeys(map(" ".join, spans)))


def terms(text: str) -> list[str]:
    """The words worth looking up, without a plural's s. Changing this changes the stored format."""
    telling = (word for word in words(text) if word not in _COMMON)
    return list(dict.fromkeys(w.removesuffix("s") if len(w) > 3 else w for w in telling))


def fact_key(name: str, text: str) -> str:
    """Equal for one fact, whatever its case, its spacing and its last full stop."""
    said = f"{name_key(name)}\n{' '.join(text.casefold().split()).rstrip('.')}"
    return hashlib.blake2b(said.encode(), digest_size=12).hexdigest()


def packed(vector: Sequence[float]) -> bytes:
    """A byte for each dimension."""
    scale = 127 / (max(map(abs, vector), default=0) or 1)
    return array("b", [round(each * scale) for each in vector]).tobytes()


def signs(vector: bytes) -> bytes:
    """A bit for each dimension. The more of them two vectors share, the closer they tend to be."""
    bits = vector.translate(b"0" + b"1" * 127 + b"0" * 128)
    return int(bits or b"0", 2).to_bytes(len(bits) // 8 + 1)


def cosine(first: bytes, second: bytes) -> float:
    a, b = array("b", first), array("b", second)
    return float(sum(map(mul, a, b)) / (math.hypot(*a) * math.hypot(*b) or 1))
