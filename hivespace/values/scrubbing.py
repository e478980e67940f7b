"""Taking secrets out of text, before it is journaled or shown."""

import functools
import os
import re
from collections.abc import Mapping

# A name says what its value is by its last word: API_KEY is a key, and KEY_FILE is a path.
_SECRET_NAME = re.compile(
    r"(?:KEYS?|TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)|CREDENTIALS?|_PASS|_PWD|_PAT)$"
    r"|(?:^|_)(?:SECRET|PASSWORD|PASSWD|TOKEN|(?:API_?|ACCESS_|PRIVATE_)KEY|CREDENTIALS)_|_KEY_"
)
_ABOUT_A_SECRET = re.compile(
    r"(?<!ACCESS_KEY)_(?:NAME|FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|TYPE|LIMIT|BUDGET|COUNT|LENGTH|"
    r"SIZE|TTL|EXPIRY|TIMEOUT|HEADER|PREFIX|MODEL|ENV|VAR|ID|FORMAT|ALGORITHM|BACKEND|PROVIDER)$"
    r"|(?:^|_)(?:(?:PUBLIC|SORT|PARTITION|PRIMARY|CACHE)_KEY|(?:MON|TUR|HOT|DON|HOC)KEY)$"
    r"|(?:^|_)(?:EOS|BOS|PAD|STOP)_TOKEN$"
)
_SHORTEST_SECRET = 8  # a shorter value, such as "true" or "ollama", would match innocent text
# One slash is what is left of a URL that was taken for a path.
_URL_PASSWORD = re.compile(r"(://?[^/:@\s]{0,200}:)[^/\s]{1,500}@")
_QUERY_PASSWORD = re.compile(r"([?&]\w{0,20}password=)[^&\s]+")


@functools.lru_cache(4096)
def is_secret_name(name: str) -> bool:
    """Whether an environment variable is named like a secret."""
    name = name.upper()
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def scrub(text: str, *secrets: str, env: Mapping[str, str] | None = None) -> str:
    """Returns the text with `***` in place of each secret in it.

    The secrets are those given, the passwords in URLs, and the values of environment variables that
    are named like `OPENAI_API_KEY`. A secret of under eight characters is left, except in a URL.

    Args:
        env: The variables, if they are another program's and not this process's.
    """
    env = os.environ if env is None else env
    known = {env.get(name, "") for name in env if is_secret_name(name)}
    found = {secret.strip() for secret in known.union(secrets)}
    # The longest first, or one key that begins another would leave the other's end showing.
    for secret in sorted(found, key=lambda secret: (-len(secret), secret)):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return _QUERY_PASSWORD.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))
