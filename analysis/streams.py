"""Print κ, ± and the like to a terminal or a log whose encoding lacks them."""

import codecs
import io
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNS = {
    **{"±": "+-", "−": "-", "–": "-", "—": "-", "─": "-", "·": "*", "×": "x", "…": "..."},
    **{"≥": ">=", "≤": "<=", "≈": "~", "√": "sqrt", "∞": "inf", "→": "->", "½": "1/2"},
}


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        return name.split()[-1].lower().replace("lamda", "lambda")
    power = "^" if name.startswith("SUPERSCRIPT") else ""
    plain = power + "".join(_SIGNS.get(c, c) for c in unicodedata.normalize("NFKD", character))
    plain = _SIGNS.get(character, plain)
    return plain.encode("ascii", "backslashreplace").decode()


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    first, *rest = map(_spelled, error.object[error.start : error.end])
    raised = first.startswith("^")  # ⁻⁵² is one exponent
    return first + "".join(text.removeprefix("^") if raised else text for text in rest), error.end


codecs.register_error("minimax-sweep", _spell)


@contextmanager
def any_encoding() -> Iterator[None]:
    """Within this block or decorated call, what the output cannot encode is spelled in ASCII."""
    streams = [s for s in (sys.stdout, sys.stderr) if isinstance(s, io.TextIOWrapper)]
    before = {s: s.errors for s in streams if codecs.lookup(s.encoding).name != "utf-8"}
    for stream in before:
        stream.reconfigure(errors="minimax-sweep")
    try:
        yield
    finally:
        for stream, errors in before.items():
            stream.reconfigure(errors=errors)
