"""Finds the places where a bug can be planted, and edits the source. Every line keeps its row."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from .findings import Span

RELEASES = {
    "`cudaFree` and its kin": rb"(\w+\s*\(\s*)?(cuda|hip)Free(Host|Async)?\s*\(.*\)",
    "`free` or `delete`": rb"free\s*\(.*\)|delete\b.*",
    "`Py_DECREF`": rb"Py_X?DECREF\s*\(.*\)",
}
NO_GRAD = rb"torch\.(?:no_grad|inference_mode)(?:\(\))?"
NETWORK = re.compile(r"\w*model|\w*net|network|encoder|decoder|generator|forward")


class Site(NamedTuple):
    kind: str
    span: Span


def releases(path: str, source: bytes) -> Iterator[Site]:
    """Each release alone on its line, except in a file with `main`, which may leak at exit."""
    if re.search(rb"\bmain\s*\(", source):
        return
    for kind, pattern in RELEASES.items():
        statement = re.compile(rb"\s*(?:" + pattern + rb")\s*;\s*")
        for row, line in enumerate(source.split(b"\n"), 1):
            if statement.fullmatch(line):
                yield Site(kind, Span(path, row, row))


def without_statement(source: bytes, row: int) -> bytes:
    lines = source.split(b"\n")
    lines[row - 1] = b";"  # It may be the body of an `if`.
    return b"\n".join(lines)


def no_grad_scopes(path: str, source: bytes) -> Iterator[Site]:
    """Each block or function that turns gradients off, and seems to call a network."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of old escapes in the project's strings
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(module):
        if isinstance(node, ast.With):
            kind, guards = "`with torch.no_grad()`", [item.context_expr for item in node.items]
        elif isinstance(node, ast.FunctionDef):
            kind, guards = "`@torch.no_grad()`", node.decorator_list
        else:
            continue
        is_off = any(re.fullmatch(NO_GRAD, ast.unparse(guard).encode()) for guard in guards)
        if is_off and any(map(is_network_call, ast.walk(node))):
            yield Site(kind, Span(path, node.lineno, node.end_lineno or node.lineno))


def is_network_call(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return bool(NETWORK.fullmatch(name))
    return False


def without_no_grad(source: bytes) -> bytes:
    for pattern, replacement in (
        (rb"(?m)^[ \t]*@%s[ \t\r]*$" % NO_GRAD, b""),
        (rb"with %s:" % NO_GRAD, b"if True:"),
        (rb"%s, |, %s(?=:)" % (NO_GRAD, NO_GRAD), b""),
    ):
        source = re.sub(pattern, replacement, source)
    return source
