"""Named tokens, in a file that holds only their hashes.

The file is JSON lines, and is only appended to: a line adds a token or revokes one. So commands
need no lock, and a server sees a change by the file's size and time.
"""

import codecs
import hashlib
import json
import os
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args

import attrs

from hivespace import BadInput, Conflict

Role = Literal["caller", "agent", "person"]
ROLES: tuple[Role, ...] = get_args(Role)
OPERATOR = "operator"
_PREFIX = "hs_"  # lets a secret scanner, and this module, tell a token from a name
_LONGEST_NAME = 64


@attrs.frozen
class Holder:
    """Whom a token stands for. `hives` and `desk` are an agent's."""

    name: str
    role: Role
    hives: tuple[str, ...] = ()
    desk: str = "general"
    added: str = ""
    revoked: str | None = None

    def may_enter(self, hive: str) -> bool:
        """A name that ends in `*` stands for every hive whose name begins with the rest."""
        return any(
            hive.startswith(given[:-1]) if given.endswith("*") else hive == given
            for given in self.hives
        )


class TokenFile:
    """The file of access tokens that `hivespace token` keeps and a `TeamApp` reads.

    The file holds only a hash of each token. Each method reads it afresh, so several programs
    can share it.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._stamp: tuple[int, ...] = ()
        self._by_hash: dict[str, Holder] = {}

    def add(
        self, name: str, role: Role, *, hives: Iterable[str] = (), desk: str | None = None
    ) -> str:
        """Makes a token and returns it. The token cannot be shown again.

        The file is made if it does not exist.

        Args:
            name: The holder's name, which is the author of all that the holder writes. It has 1
                to 64 printable characters, and no slash.
            role: `"caller"`, `"agent"` or `"person"`.
            hives: The hives that an agent may work in. A name that ends in `*` stands for every
                existing hive whose name begins with the rest.
            desk: The desk at which an agent sits. The default is `general`.

        Raises:
            Conflict: if the name has a token that is not revoked, or once had another role.
            BadInput: if the name or the role is invalid, an agent has no `hives`, another role
                has `hives` or a `desk`, or the file is damaged.
            OSError: if the file cannot be written.
        """
        given = (hives,) if isinstance(hives, str) else tuple(hives)
        holder = _checked(Holder(name, role, given, desk or "general"))
        if role != "agent" and (given or desk):
            raise BadInput(f"only an agent is given hives and a desk, and {name} is a {role}")
        for earlier in self._holders() if self._path.exists() else ():
            if earlier.name == name and not earlier.revoked:
                raise Conflict(f"{name} has a token already; revoke it first")
            if earlier.name == name and earlier.role != role:  # journals know only the name
                raise Conflict(f"the name {name} has had the role {earlier.role}; choose another")
        token = _PREFIX + secrets.token_urlsafe(32)
        place = {"hives": holder.hives, "desk": holder.desk} if role == "agent" else {}
        self._append({"add": name, "role": role, **place, "sha256": _hash(token)})
        if self._holder(token) is None:
            raise Conflict(f"{name} was given a token by another command just now")
        return token

    def revoke(self, name: str) -> bool:
        """Revokes a name's token, and returns `False` if it was revoked already.

        Running servers refuse the token from their next request on.

        Raises:
            BadInput: if the name never had a token, or the file is missing or damaged.
            OSError: if the file cannot be written.
        """
        checked_name(name)
        held = [holder for holder in self._holders() if holder.name == name]
        if not held:
            raise BadInput(f"{self._path} has no token for {name!r}; see `hivespace token list`")
        if held[-1].revoked:
            return False
        self._append({"revoke": name})
        return True

    def _holders(self) -> list[Holder]:
        """Everyone who has or had a token, oldest first."""
        return list(self._current().values())

    def _holder(self, token: str) -> Holder | None:
        """Whose token it is. None if it is unknown or revoked."""
        found = self._current().get(_hash(token))
        return None if found is None or found.revoked else found

    def _current(self) -> dict[str, Holder]:
        try:
            status = self._path.stat()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
            if stamp != self._stamp:
                self._by_hash, self._stamp = self._fold(self._path.read_bytes()), stamp
        except OSError as error:
            what = "the file" if self._path.name.startswith(_PREFIX) else self._path
            raise BadInput(
                f"tokens cannot be read from {what}: {error.strerror}; "
                "`hivespace token add` makes such a file"
            ) from None
        return self._by_hash

    def _fold(self, content: bytes) -> dict[str, Holder]:
        by_hash: dict[str, Holder] = {}
        live: dict[str, str] = {}
        for number, text in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
            try:
                match json.loads(text) if text.strip() else None:
                    case None:
                        pass
                    case {"add": str(name), "role": role, "sha256": str(digest), **rest}:
                        if not isinstance(hives := rest.get("hives", []), list):
                            raise ValueError
                        desk, time = str(rest.get("desk", "general")), str(rest.get("time", ""))
                        holder = _checked(Holder(name, role, tuple(hives), desk, time))
                        if digest not in by_hash and live.setdefault(name, digest) == digest:
                            by_hash[digest] = holder
                    case {"revoke": str(name), **rest}:
                        if ended := live.pop(name, None):
                            when = str(rest.get("time") or "by hand")
                            by_hash[ended] = attrs.evolve(by_hash[ended], revoked=when)
                    case _:
                        raise ValueError
            except (ValueError, RecursionError):
                # Skipping it might skip a revocation. Quoting it might show a token.
                raise BadInput(
                    f"{self._path}, line {number}: `hivespace token` did not write this line; "
                    "mend it or remove it"
                ) from None
        return by_hash

    def _append(self, line: dict[str, Any]) -> None:
        text = json.dumps(line | {"time": datetime.now(UTC).isoformat(timespec="seconds")})
        with open(self._path, "a+b", 0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            gap = "" if file.read(1) in (b"", b"\n") else "\n"  # an editor may drop the last one
            file.write(f"{gap}{text}\n".encode())
            os.fsync(file.fileno())


def checked_name(name: object) -> str:
    """A slash would let one caller's hives begin with another's name."""
    if isinstance(name, str) and name.startswith(_PREFIX):
        raise BadInput(f"that begins with {_PREFIX}, as a token does; give the holder's name")
    if not (
        isinstance(name, str)
        and 0 < len(name) <= _LONGEST_NAME
        and name.isprintable()
        and name == name.strip()
        and "/" not in name
    ):
        raise BadInput(
            f"a name has 1 to {_LONGEST_NAME} printable characters, "
            "with no slash, and no space at either end"
        )
    return name


def _checked(holder: Holder) -> Holder:
    checked_name(holder.name)
    if holder.role not in ROLES:
        raise BadInput(f"a role is one of: {', '.join(ROLES)}")
    if holder.name == OPERATOR and holder.role != "person":
        raise BadInput(f"{OPERATOR} is the name of a person who gives none; choose another")
    if holder.role == "agent" and not holder.hives:
        raise BadInput("an agent needs its hives, such as --hive queue, or --hive 'acme/*'")
    if not all(isinstance(one, str) and one for one in (*holder.hives, holder.desk)):
        raise BadInput("an agent's hives and desk are names, and none may be empty")
    return holder


def _hash(token: str) -> str:
    """A token is 256 random bits, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
