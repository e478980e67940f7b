"""The reference's pages as Markdown."""

import re
from collections import Counter

from tests.reference.contents import contents

MADE = "<!-- Made from the docstrings by python -m tests.reference. Edit those, not this. -->"


def one_line(text):
    return " ".join((text or "").split())


def prose(parsed):
    """Paragraphs are unwrapped, and lists and indented examples are left as they are."""
    joint = "\n\n" if parsed.blank_after_short_description else "\n"
    text = joint.join(filter(None, [parsed.short_description, parsed.long_description]))
    return [p if re.match(r"\s|[-|] |\d\. ", p) else one_line(p) for p in text.split("\n\n") if p]


def table(name, meanings):
    def cell(text):
        return one_line(text).replace("|", "\\|")

    typed = any(map(name.fields.get, meanings))
    rows = [["Name", "Type", "Meaning"], ["---"] * 3]
    for names, meaning in meanings.items():
        kind = name.fields.get(names)
        shown = ", ".join(f"`{n.strip()}`" for n in names.split(","))
        rows.append([shown, f"`{kind}`" if kind else "", meaning])
    return "\n".join(f"| {' | '.join(map(cell, row[:: 2 - typed]))} |" for row in rows)


def entry(name, depth, homes):
    parsed = name.parsed
    yield f"{'#' * depth} {name.title}"
    if name.signature:
        yield f"```py\n{name.signature}\n```"
    yield from prose(parsed)
    for base in name.bases:
        yield f"It is a [`{base}`]({homes[base]}.md#{base.lower()}) too."
    if meanings := name.notes | {p.arg_name: p.description for p in parsed.params}:
        yield table(name, meanings)
    if parsed.raises:
        yield "\n".join(
            f"- Raises `{e.type_name}` {one_line(e.description)}" for e in parsed.raises
        )
    for member in name.members:
        if not member.wiring:
            yield from entry(member, depth + 1, homes)


def page(title, packages, homes):
    yield f"# {title}"
    yield MADE
    shown = {p: [name for name in names if not name.wiring] for p, names in packages.items()}
    used = Counter([title.lower()])
    for package, names in shown.items():
        links = []
        for name in names:
            earlier = used[anchor := name.title.lower()]
            used[anchor] += 1
            links.append(f"[`{name.title}`](#{anchor}{f'-{earlier}' if earlier else ''})")
        if links:
            yield f"From `{package}`: {', '.join(links)}."
    for names in shown.values():
        for name in names:
            yield from entry(name, 2, homes)


def appendix():
    yield "# Appendix: wiring"
    yield MADE
    yield (
        "These names are public because the library's own packages use nothing else, or because"
        " the runtime calls them. You need them only to write an extension of the same sort."
    )
    rows = {}
    for _, packages in contents().values():
        for package, names in packages.items():
            for name in names:
                parts = [name] if name.wiring else [m for m in name.members if m.wiring]
                for part in parts:
                    signature = one_line(part.signature).replace("( ", "(").replace(", )", ")")
                    row = f"- `{signature or part.title}`: {' '.join(prose(part.parsed))}"
                    rows.setdefault(package, []).append(row)
    for package, listed in rows.items():
        yield from (f"## {package}", "\n".join(listed))


def pages():
    """The text of each file in docs/api/, by its stem."""
    homes = {}
    for stem, (_, packages) in contents().items():
        homes = {name.title: stem for names in packages.values() for name in names} | homes
    made = {stem: page(title, packages, homes) for stem, (title, packages) in contents().items()}
    return {
        stem: "\n\n".join(parts) + "\n" for stem, parts in {**made, "wiring": appendix()}.items()
    }
