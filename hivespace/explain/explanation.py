"""An answer to "why", for people and for programs."""

from typing import Any

import attrs


@attrs.frozen
class Explanation:
    """Holds what `why` has found."""

    lines: list[str]
    """The explanation in words, for people. The wording may change."""
    facts: dict[str, Any]
    """The same as JSON data, which `hivespace why --json` prints."""
