"""Where a docstring falls short of its code."""

import ast
import builtins
import inspect
import re
import sys

from tests.reference.names import tree


def raised(function, owner=None, seen=frozenset()):
    """The errors that it raises itself, or through the private functions beside it."""
    names = function.__globals__
    for node in ast.walk(tree(function)):
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            name = getattr(node.exc.func, "id", "")
            error = names.get(name) or getattr(builtins, name, None)
            if inspect.isclass(error) and error not in (AssertionError, NotImplementedError):
                yield error
        elif isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            inner = names.get(called) if called.startswith("_") else None
            if re.fullmatch(r"self\._\w+", called):
                inner = getattr(owner, called.removeprefix("self."), None)
            if inspect.isfunction(inner := inspect.unwrap(inner)) and inner not in seen:
                yield from raised(inner, owner, seen | {inner})


def error_named(name):
    modules = [m for n, m in list(sys.modules.items()) if n.startswith("hivespace")]
    found = (vars(module).get(name) for module in [builtins, *modules])
    return next((e for e in found if inspect.isclass(e) and issubclass(e, BaseException)), None)


def parameters(thing):
    try:
        return set(inspect.signature(thing).parameters)
    except (TypeError, ValueError):
        return set()


def faults(name, owner=None):
    """An error that all of a class's methods may raise can be listed once, on the class."""
    if not name.docstring:
        yield f"{name.title} has no docstring"
    else:
        yield from (f"{name.title} {fault}" for fault in own_faults(name, owner))
    if not name.wiring:
        for member in name.members:
            yield from faults(member, name)


def own_faults(name, owner):
    parsed, thing = name.parsed, name.thing
    first = name.docstring.split("\n\n")[0]
    if not (first[0].isupper() and first.endswith(".") and len(first.split()) > 2):
        yield "does not begin with a whole sentence"
    if name.wiring:
        return
    explained = {n.strip("* ") for p in parsed.params for n in p.arg_name.split(",")}
    mentioned = explained | set(name.notes) | set(re.findall(r"`\**(\w+)", name.docstring))
    yield from (f"does not explain `{field}`" for field in name.fields if field not in mentioned)
    known = parameters(thing) | set(name.fields)
    if not inspect.isclass(thing):
        known |= explained if takes_any_keyword(thing) else set()
    elif issubclass(thing, Exception):
        known |= explained
    yield from (f"explains `{n}`, which it does not have" for n in sorted(explained - known))
    listed = {error.type_name: error_named(error.type_name) for error in parsed.raises}
    yield from (f"lists {n}, which is no error" for n, error in listed.items() if not error)
    code = [thing]
    if inspect.isclass(thing):
        owner, code = name, [vars(thing).get("__attrs_post_init__")] if name.signature else []
        if name.signature and not hasattr(thing, "__attrs_attrs__"):
            code.append(vars(thing).get("__init__"))
    errors = {
        e
        for function in code
        if inspect.isfunction(function)
        for e in raised(function, owner and owner.thing)
    }
    shared = [error_named(error.type_name) for error in owner.parsed.raises] if owner else []
    covered = tuple(filter(None, listed.values()))
    errors -= set(shared)
    unlisted = sorted(error.__name__ for error in errors if not issubclass(error, covered))
    yield from (f"raises {error}, and does not list it" for error in unlisted)


def takes_any_keyword(thing):
    return inspect.isfunction(thing) and tree(thing).args.kwarg is not None
