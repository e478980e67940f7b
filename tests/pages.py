"""Runs the examples in one page of the manual, in the current folder: python -m tests.pages PAGE.

`python` blocks share one namespace, and `sh` blocks run under `bash -e`. A comment on the line
before a fence changes that:

    <!-- not run -->      it is left alone
    <!-- file: NAME -->   it is written to that file
    <!-- fails -->        it must exit with 1
    <!-- output -->       the block before it must have printed these lines; ... is any text
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import types
from pathlib import Path

FENCE = re.compile(r"(?:^<!-- ([^\n]+?) -->\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def check_output(expected, printed):
    lines = iter(line.strip() for line in printed.splitlines())
    for wanted in filter(None, map(str.strip, expected.splitlines())):
        pattern = ".*".join(map(re.escape, wanted.split("...")))
        found = wanted == "..." or any(re.fullmatch(pattern, line) for line in lines)
        assert found, f"the page shows\n{wanted}\nbut the example printed\n{printed}"


def run(page):
    text, printed = page.read_text(), ""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    for found in FENCE.finditer(text):
        note, language, body = found[1] or "", found[2], found[3]
        if note == "output":
            check_output(body, printed)
        elif note.startswith("file: "):
            Path(note.removeprefix("file: ")).write_text(body)
        elif note != "not run" and language == "python":
            padded = "\n" * text.count("\n", 0, found.start(3)) + body
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(compile(padded, str(page), "exec"), vars(module))
            printed = out.getvalue()
        elif note != "not run" and language == "sh":
            done = subprocess.run(["bash", "-ec", body], stdout=subprocess.PIPE, text=True)
            assert done.returncode == (note == "fails"), f"{body}\n{done.stdout}"
            printed = done.stdout


def run_apart(page, folder):
    """Run a page in a process of its own, which finds the installed commands."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, __file__, page],
        cwd=folder,
        env={**os.environ, "PATH": path, "PYTHONSAFEPATH": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    sys.path.insert(0, "")
    run(Path(sys.argv[1]))
