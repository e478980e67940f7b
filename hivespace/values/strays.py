"""What becomes of a field that data has and its class lacks."""

import re
from collections.abc import Collection

from hivespace.values.context import Context

_MOST_NAMES = 200  # so many strays are compared with each absent field


def may_drop(unknown: Collection[str], absent: Collection[str], context: Context) -> bool:
    """Whether a reader may pass over the `unknown` fields, while the `absent` take defaults.

    In stored data, a field beside an absent one may have been renamed. A sender may say more than
    the class asks, as a forwarded webhook does, so its field is refused only if it looks misspelt.
    """
    if not unknown:
        return True
    if context.strict or (absent and not context.sent):
        return False
    if absent:
        strays = sorted(unknown)[:_MOST_NAMES]
        if any(_alike(stray, name) for stray in strays for name in absent):
            return False
        import logging

        logging.getLogger("hivespace").warning(
            "data for %s has %.200s, which the class lacks and drops, and leaves out %.200s",
            getattr(context.owner, "__name__", "a class"),
            ", ".join(map(repr, strays)),
            ", ".join(map(repr, sorted(absent))),
        )
    return True


def _alike(stray: str, name: str) -> bool:
    """The same but for case and separators, a slip of the fingers, or an abbreviation."""
    import difflib

    stray, name = (re.sub(r"[\W_]", "", text[:80]).casefold() for text in (stray, name))
    letters = iter(name)
    if len(stray) > 2 and stray[0] == name[:1] and all(letter in letters for letter in stray):
        return True
    return difflib.SequenceMatcher(None, stray, name).ratio() >= 0.75
