"""What a column's heading, or a JSON key, says that the column holds."""

import difflib
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from .durations import UNITS

# The roles that a user can give a column by name.
ROLES = (
    *("id", "duration", "after", "before", "title", "description"),
    *("skill", "priority", "tokens", "arrival", "status", "ignore"),
)
_TASK = r"(task|activity|act|job|issue|item|step|work item|work package|node|operation)"
_ID = r"(id|code|key|no|nr|num|number|#|ref|identifier)"
_OF_LINKS = rf"( {_TASK}s?| activities)?( wbs)?( {_ID}s?| names?| list)?( s)?( \d+)?"
_KIND_OF_LINK = rf"((immediate|direct|wbs|unique id|{_TASK}) )?"
_PLANNED = r"(planned|original|estimated|est|expected|normal|average|avg|mean|most likely|total)"

# For each role, its headings from the surest to the least sure. A heading's rank is its place here.
_HEADINGS = {
    "id": (
        "id",
        rf"{_TASK} ?{_ID}",
        rf"{_ID}|uid|unique id|s no|sr no|row( {_ID})?",
        rf"wbs( {_ID})?|outline number",
        rf"{_TASK}|activities|tasks|label",
        rf"({_TASK} )?(name|title)|summary|subject",
    ),
    "duration": (
        "duration",
        rf"(({_PLANNED}|{_TASK}) )*(durations?|dur)( estimate)?",
        rf"(({_PLANNED}|{_TASK}|processing|execution|run) ?)*(time|estimate)( required| estimate)?",
        rf"({_PLANNED} ?)?(effort|work|length|)|(baseline|actual|remaining) duration",
    ),
    "after": (
        "after",
        rf"{_KIND_OF_LINK}(pred[ae]ce?ss?[oe]rs?|preds?|depend[ae]nc(y|ies)|deps?|depends( ?on)?"
        rf"|dependent on|pre ?req(uisite)?s?|blocked ?by|parents|preceded by|preceding){_OF_LINKS}"
        r"|inward issue link blocks|dependencies blocked by",
        rf"{_KIND_OF_LINK}(upstream|needs|requires|follows|prior|previous|prev|precedences?"
        rf"|precedents?|antecedents?|blockers?|(waits?|waiting) (for|on)"
        rf"|((starts?|runs?|comes) )?after){_OF_LINKS}",
    ),
    "before": (
        rf"{_KIND_OF_LINK}(succ?ess?[oe]rs?|succs?|followed by|precedes){_OF_LINKS}"
        r"|outward issue link blocks|dependencies blocking",
        rf"{_KIND_OF_LINK}(before|downstream|next|(un)?blocks|blocking|enables|dependents"
        rf"|children|following|succeeding){_OF_LINKS}",
    ),
    "title": (rf"({_TASK} )?(title|name)", rf"summary|subject|{_TASK}"),
    "description": (rf"({_TASK} )?(description|desc)", "details?|body|notes?"),
    "skill": ("(required )?skill",),
    "priority": ("priority|prio",),
    "tokens": ("tokens",),
    "arrival": (r"arrival( time)?( in)?( (" + "|".join(UNITS) + "))?",),
    "status": ("status|state",),
    "unit": ("(duration |time )?units?( of measure)?",),
    "outline": ("outline level", rf"wbs( {_ID})?|outline number"),
    "level": (rf"(({_TASK}|wbs|indent|hierarchy) )?(level|lvl)|indent|hierarchy|depth",),
    # The events at the two ends of an arrow.
    "tail": (
        "(from|tail) event",
        "(from|tail|start|begin|i) (node|event)|(node|event) i",
        "from|tail|i",
    ),
    "head": (
        "(to|head) event",
        "(to|head|end|finish|j) (node|event)|(node|event) j",
        "to|head|j",
    ),
    "lag": (r"lags?( .*)?|lead lag|(dependency|link|relation|relationship) type",),
    # Columns that name another task without waiting for it.
    "relation": (
        rf"(epic|phase|group|milestone|stage|relate[sd]( to)?|duplicates?( of)?){_OF_LINKS}",
    ),
}
_PATTERNS = {role: [re.compile(form) for form in forms] for role, forms in _HEADINGS.items()}
_NOT_OF_A_NAME = frozenset({"in", "working", "business", "calendar", "of", "no", "number"})


class Heading(NamedTuple):
    ranks: dict[str, int]  # the roles that it could have; 0 is the surest
    unit: str | None
    remark: str  # what stands in brackets, if it is no unit


@lru_cache(maxsize=1024)
def words_of(heading: str) -> str:
    """The heading in lower-case words: "blockedBy" and "Blocked_by" both give "blocked by"."""
    text = unicodedata.normalize("NFKC", heading[:100]).replace("IDs", "Ids")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", text)
    return " ".join(re.findall(r"[^\W_]+|#", text.casefold()))


@lru_cache(maxsize=1024)
def meaning_of(heading: str) -> Heading:
    words = words_of(heading)
    bare = words_of(re.sub(r"[(\[].*", "", heading[:100], flags=re.DOTALL)) or words
    ranks = {role: _rank(role, words, bare) for role in _PATTERNS if role != "duration"}
    if ranks["after"] is None and difflib.get_close_matches(words, ["after"], 1, 0.8):
        ranks["after"] = 2

    units = [UNITS[word] for word in words.split() if word in UNITS]
    name = " ".join(w for w in bare.split() if w not in UNITS and w not in _NOT_OF_A_NAME)
    unit = units[-1] if units else None
    # A unit alone is a heading if it is spelt out, as in "Days". "Day" and "Min" are other things.
    if name or bare.rpartition(" ")[2] in (*UNITS.values(), "hrs", "mins", "secs"):
        ranks["duration"] = _rank("duration", name)
    remark = "" if unit else words.removeprefix(bare).strip()
    if ranks.get("duration") == 0 and (unit not in (None, "seconds") or remark):
        ranks["duration"] = 1
    return Heading({role: rank for role, rank in ranks.items() if rank is not None}, unit, remark)


def may_hold_links(key: str) -> bool:
    """For a JSON key in a place where links are not read."""
    ranks = meaning_of(key).ranks
    graphs = ("links", "edges", "issuelinks", "relations", "relationships")
    return "after" in ranks or "before" in ranks or words_of(key) in graphs


def _rank(role: str, *spellings: str) -> int | None:
    for rank, pattern in enumerate(_PATTERNS[role]):
        if pattern.fullmatch(spellings[0]):
            return rank
        if spellings[-1] != spellings[0] and pattern.fullmatch(spellings[-1]):
            return max(rank, 1)
    return None
