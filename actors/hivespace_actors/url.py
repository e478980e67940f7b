"""The check on a server's address. It is apart from `chat`, which `init` need not import."""

import re

from hivespace import BadInput


def check_url(url: str, name: str, example: str = "") -> None:
    if not re.match(r"(?i)https?://[^/\s]", url):  # it is not shown: it may hold a key
        like = f", as {example} does" if example else ""
        raise BadInput(f"{name} must begin with http:// or https://{like}")
