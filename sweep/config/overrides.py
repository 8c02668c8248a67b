"""The command line's `key=value` arguments, in Hydra's grammar."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override as HydraOverride
from hydra.errors import HydraException

from sweep.errors import SweepError

MAX_JOBS = 1000
_TEXT_KEYS = ("out", "cluster.address", "experiment")
_ITEM = re.compile(r"""'[^']*'|"[^"]*"|[^][{},:'"]+""")
_GROUPED_DIGITS = re.compile(r"(?<![\d.])\d{1,3},0\d\d(?![\d.])")


class Override(NamedTuple):
    key: str
    value: Any


def jobs(arguments: Sequence[str], multirun: bool) -> list[list[Override]]:
    """The overrides of each job: one job, or with `multirun` one for each combination."""
    parser = OverridesParser.create()
    choices = [_choices(parser, argument, multirun) for argument in arguments]
    if (total := math.prod(map(len, choices))) > MAX_JOBS:
        raise SweepError(f"-m makes {total:,} jobs: the limit is {MAX_JOBS:,}. Use [lists] instead")
    return [list(job) for job in itertools.product(*choices)]


def _choices(parser: OverridesParser, argument: str, multirun: bool) -> list[Override]:
    prefixed, equals, text = argument.partition("=")
    key = prefixed.lstrip("+")
    if not (equals and key) or key.startswith("~"):
        raise SweepError(
            f"{argument}: expected key=value. Quote an argument that has spaces or brackets,"
            " as in 'grid.p=[0.1, 0.2]'"
        )
    quoted = text.startswith(("'", '"'))
    if key in _TEXT_KEYS and not quoted and not (multirun and "," in text):
        return [Override(key, None if text == "null" else text)]
    if not quoted and _GROUPED_DIGITS.search(text):
        raise SweepError(f"{argument}: a number has no commas; write 1000 or 1e3")
    text = _ITEM.sub(_quote_formula, text)
    try:
        parsed = parser.parse_override(f"key={text}")
    except HydraException:
        raise SweepError(
            f"{argument}: cannot read the value. Write one value, a [list] or a {{key:value}}"
            " mapping, all within one pair of quotes"
        ) from None
    if not parsed.is_sweep_override():
        return [Override(key, parsed.value())]
    options = _options(parsed, argument)
    if multirun:
        return [Override(key, option) for option in options]
    if parsed.is_range_sweep():
        return [Override(key, options)]
    raise SweepError(
        f"{argument}: commas are ambiguous. Write '{key}=[{text}]' for a list, or add -m to run"
        " one job for each value"
    )


def _quote_formula(item: re.Match[str]) -> str:
    """Hydra's grammar wants quotes round 2^100 and n**(-0.5), which nobody expects to need."""
    text = item[0]
    formula = "^" in text or "**" in text or not text.isascii()
    return f"'{text.strip()}'" if formula and text[0] not in "'\"" else text


def _options(parsed: HydraOverride, argument: str) -> list[Any]:
    if not (parsed.is_choice_sweep() or parsed.is_range_sweep()):
        raise SweepError(f"{argument}: list the values")
    options = parsed.sweep_iterator(HydraOverride._convert_value)
    values = list(itertools.islice(options, 100 * MAX_JOBS + 1))
    if not 0 < len(values) <= 100 * MAX_JOBS:
        raise SweepError(f"{argument}: must give from 1 to {100 * MAX_JOBS:,} values")
    return values
