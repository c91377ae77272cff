"""How people write numbers, gaps, truth values and dates in text. Patterns suit both RE2 and `re`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowfold.arrays import Array

BLANKS = ("", "?", "#N/A", "<NA>", "NaN", "NULL", "\\N")  # Nobody calls a class by these.
GAPS = (*BLANKS, "NA", "N/A", "n/a", "nan", "NAN", "null")
NUMBER_GAPS = (*GAPS, "na", "n.a.", "None", "none", "Null")
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
LABEL_TRUTH = {**TRUTH, "t": True, "y": True, "f": False, "n": False}

_GROUP = "[ '\u00a0\u202f\u2019{other}]"
_NUMBER = (
    r"^[-+{minus}]?(?:(?:\d+|[1-9]\d?\d?(?:{group}\d\d\d)+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
)
_GROUPS = {".": _GROUP.format(other=","), ",": _GROUP.format(other=".")}
NUMBER = {mark: _NUMBER.format(mark=mark, group=group, minus="\u2212") for mark, group in _GROUPS.items()}
# Numbers in either style, and near misses such as 12%, $5 and 7-.
NUMBER_LIKE = (
    "^[-+\u2212(]?[$€£¥]? ?-?[.,]?\\d[\\d.,' \u00a0\u202f\u2019]*(?:[eE][-+]?\\d+)?[-%$€£¥)]?$"
    "|^[-+]?(?i:inf|infinity)$"
)
WITH_UNIT = r"^[-+]?\d+(?:[.,]\d+ ?| )[^\d\s]{1,6}$"
WHOLE_WITH_UNIT = r"^[-+]?[1-9]\d*(?P<unit>[^\d\s]{1,6})$"
SMALL_WHOLE = r"^-?(?:0|[1-9]\d{0,3})$"
TOTAL = r"(?i)^(?:grand |sub)?(?:totals?|sum):?$"
PADDED = r"^0\d+$"  # 007 is a code
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
DATE = (
    r"(?i)^(?:[a-z]+, )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d\d?:\d\d(?::\d\d)?"
    rf"|\d\d?\.?[- ]{_MONTH}\.?[- ,]+\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}}"
    rf"|[a-z]{{3}} {_MONTH} +\d\d?|\d\d?(?::\d\d){{1,2}} ?[ap]m"
    rf"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH}[- ](?:\d\d){{1,2}})(?:[T ,].*)?$"
)


def matches(text: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def among(text: pa.Array, words: tuple[str, ...]) -> Array:
    return pc.is_in(text, pa.array(words, text.type)).to_numpy(zero_copy_only=False)


def parse_numbers(text: pa.Array, decimal: str | None) -> Array:
    """Floats, with NaN for what is no number in that style. With no style, 1.234 is none."""
    if decimal is None:
        point, comma = parse_numbers(text, "."), parse_numbers(text, ",")
        return np.where(point == comma, point, np.nan)
    valid = pc.if_else(pc.match_substring_regex(text, NUMBER[decimal]), text, None)
    plain = pc.replace_substring_regex(valid, _GROUPS[decimal], "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "\u2212", "-")
    return plain.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
