"""The public names, each with its signature and its parsed docstring."""

import ast
import functools
import inspect
import itertools
import re
import sys
import textwrap
import typing

import attrs
import docstring_parser

from tests.surface import OPAQUE, is_handed

WIRING = "Wiring: "


@attrs.frozen
class Name:
    title: str
    thing: object
    signature: str
    docstring: str
    fields: dict[str, str] = attrs.field(factory=dict)  # a class's own, with their types
    members: tuple["Name", ...] = ()
    notes: dict[str, str] = attrs.field(factory=dict)  # the docstrings of its fields
    bases: tuple[str, ...] = ()  # public classes whose members it has too

    @property
    def wiring(self):
        return self.docstring.startswith(WIRING)

    @property
    def parsed(self):
        text = self.docstring.removeprefix(WIRING)
        return docstring_parser.parse(text[:1].upper() + text[1:], docstring_parser.Style.GOOGLE)


@functools.cache
def tree(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def own_docstring(thing):
    """What is written in the source, and never what is inherited or generated."""
    return ast.get_docstring(tree(thing)) or ""


def layout(head, arguments, tail=""):
    line = f"{head}({', '.join(arguments)}){tail}"
    if len(line) <= 100:
        return line
    lines = [""]
    for argument in arguments:
        if lines[-1] and len(lines[-1]) + len(argument) > 94:
            lines.append("")
        lines[-1] += f"{argument}, "
    return "\n".join([f"{head}(", *(f"    {part.rstrip()}" for part in lines), f"){tail}"])


def written(annotation):
    text = re.sub(r"""^['"]|['"]$""", "", ast.unparse(annotation))
    return re.sub(r"\bPlan\b", "Team", text).replace("'", '"')  # users meet only the subclass


def arguments(function, *, typed):
    nodes = {}
    if typed:
        found = ast.walk(tree(function).args)
        nodes = {a.arg: a.annotation for a in found if isinstance(a, ast.arg) and a.annotation}
    parts, starred = [], False
    for p in inspect.signature(function).parameters.values():
        if p.name in ("self", "cls") and typed:
            continue
        if p.kind is p.KEYWORD_ONLY and not starred:
            parts.append("*")
        starred |= p.kind in (p.KEYWORD_ONLY, p.VAR_POSITIONAL)
        part = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "") + p.name
        if p.name in nodes:
            part += f": {written(nodes[p.name])}"
        if p.default is not p.empty:
            part += (" = " if p.name in nodes else "=") + default(p.default)
        parts.append(part)
    return parts


def default(value):
    text = getattr(value, "__name__", None) or repr(value).replace("'", '"')
    return "..." if value is attrs.NOTHING or "<" in text or len(text) > 40 else text


def function(title, thing):
    thing = inspect.unwrap(thing)
    node = tree(thing)
    tail = f" -> {written(node.returns)}" if node.returns else ""
    head = title
    if any("asynccontextmanager" in ast.unparse(d) for d in node.decorator_list):
        head, tail = f"async with {title}", re.sub(r" -> \w+\[(.*)\]", r" as \1", tail)
    elif any("contextmanager" in ast.unparse(d) for d in node.decorator_list):
        head, tail = f"with {title}", re.sub(r" -> \w+\[(.*)\]", r" as \1", tail)
    elif inspect.iscoroutinefunction(thing):
        head = f"await {title}"
    return Name(
        title, thing, layout(head, arguments(thing, typed=True), tail), own_docstring(thing)
    )


def member(title, thing):
    getter = getattr(thing, "fget", None) or getattr(thing, "func", None)
    if getter is None:
        return function(title, getattr(thing, "__func__", thing))
    return Name(title, getter, f"{title}: {written(tree(getter).returns)}", own_docstring(getter))


def is_code(thing):
    kinds = (property, functools.cached_property, classmethod, staticmethod)
    return inspect.isfunction(thing) or isinstance(thing, kinds)


def declared(cls):
    """The public attributes that the class's body annotates, or that are its slots."""
    found = {name: "" for name, thing in vars(cls).items() if not is_code(thing)}
    for node in tree(cls).body:
        if isinstance(node, ast.AnnAssign):
            found[node.target.id] = written(node.annotation)
    return {name: kind for name, kind in found.items() if name[0] != "_"}


def field_notes(cls):
    for node, after in itertools.pairwise(tree(cls).body):
        if isinstance(node, ast.AnnAssign) and isinstance(after, ast.Expr):
            yield node.target.id, inspect.cleandoc(after.value.value)


def lineage(cls):
    """The class and its bases. A `TypedDict` forgets its bases, so its source is read."""
    if not typing.is_typeddict(cls):
        return [cls, *(b for b in cls.__mro__[1:] if b.__module__.startswith("hivespace"))]
    bases = [vars(sys.modules[cls.__module__])[base.id] for base in tree(cls).bases]
    return [*(c for base in bases if inspect.isclass(base) for c in lineage(base)), cls][::-1]


def class_(title, cls, package, public):
    """`public` holds the classes that have entries of their own, which are not repeated."""
    ours = lineage(cls)
    above = [base for base in ours[1:] if base in public]
    ours = [base for base in ours if not any(issubclass(other, base) for other in above)]
    fields, members, notes = {}, {}, {}
    for base in reversed(ours):
        fields |= {} if title in OPAQUE else declared(base)
        notes |= {name: note for name, note in field_notes(base) if name in fields}
        members |= {n: t for n, t in vars(base).items() if n[0] != "_" and is_code(t)}
    signature = ""
    if not (is_handed(package, title) or typing.is_typeddict(cls) or issubclass(cls, Exception)):
        if attrs.has(cls):
            signature = layout(title, arguments(cls, typed=False))
        elif any("__init__" in vars(base) for base in ours) and typing.Protocol not in cls.__mro__:
            signature = layout(title, arguments(cls.__init__, typed=True))
    members = {n: t for n, t in members.items() if not any(hasattr(base, n) for base in above)}
    methods = tuple(member(f"{title}.{name}", thing) for name, thing in members.items())
    fields = {name: kind for name, kind in fields.items() if name not in members}
    bases = tuple(base.__name__ for base in above[:1])
    return Name(title, cls, signature, own_docstring(cls), fields, methods, notes, bases)


def constant(title, thing, package):
    """A value or an alias, whose docstring is the string after its assignment."""
    for name, module in sorted(sys.modules.items()):
        if name.startswith(package.__name__) and vars(module).get(title) is thing:
            body = ast.parse(inspect.getsource(module)).body
            for node, after in zip(body, [*body[1:], None], strict=True):
                targets = getattr(node, "targets", [getattr(node, "target", None)])
                if title in [getattr(target, "id", None) for target in targets]:
                    text = getattr(getattr(after, "value", None), "value", "")
                    said = isinstance(after, ast.Expr) and isinstance(text, str)
                    return Name(title, thing, "", inspect.cleandoc(text) if said else "")
    return Name(title, thing, "", "")


def describe(title, thing, package, public):
    if inspect.isclass(thing):
        return class_(title, thing, package, public)
    if inspect.isfunction(thing):
        return function(title, thing)
    return constant(title, thing, package)
