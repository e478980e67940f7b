"""Keys stay in the environment. Text from outside has them taken out before it is journaled."""

import os
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD)$", re.IGNORECASE)
_SHORTEST = 8  # a shorter value, such as "none" or "ollama", would match innocent text

# Variables that some model was told to read, whatever they are called. Any tool or program may
# print its environment, so this cannot be each model's own affair.
_declared: set[str] = set()


def declare(variable: str) -> None:
    _declared.add(variable)


def without_keys(text: str, env: Mapping[str, str] = os.environ) -> str:
    names = [name for name in env if name in _declared or _SECRET_NAME.search(name)]
    # The longest first, or one key that begins another would leave the other's end showing.
    for key in sorted((env[name].strip() for name in names), key=len, reverse=True):
        if len(key) >= _SHORTEST:
            text = text.replace(key, "***")
    return text
