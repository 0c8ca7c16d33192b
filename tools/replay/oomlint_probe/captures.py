"""oversized-capture: whether the value travels with the code, and how large it pickles."""

import ast
import dataclasses
import functools
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from .heap import Contents, captured_by
from .plan import Finding
from .statements import MISSING, attribute, holder_of, variables_of
from .watch import Context, Leave, Measurement, Watch, in_words

LARGE = 1_000_000
LARGE_IF_REPEATED = 100_000  # from here on Ray stores an argument anew for each call
# These store a value once, and send a handle.
BY_REFERENCE = {"put", "scatter", "broadcast", "with_parameters"}


class _Counter:
    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes


def _pickled_size(value: Any) -> int:
    counter = _Counter()
    try:
        pickle.Pickler(counter, 5, buffer_callback=counter.write).dump(value)
    except Exception:  # any class may refuse in its own way
        return Contents([value]).size()
    return counter.size


def _mentioned(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Name | ast.Attribute):
        yield node
    elif isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in BY_REFERENCE:
        if ast.unparse(node.func).endswith("with_parameters"):
            yield from _mentioned(node.args[0])
    elif not isinstance(node, ast.stmt):
        for child in ast.iter_child_nodes(node):
            yield from _mentioned(child)


class Capture(Watch):
    def __init__(self, finding: Finding, context: Context) -> None:
        # The finding's own line may run only in a worker on another machine.
        shipping = finding.step("shipping") or finding.place
        self.compiles = finding.kind == "compiled"
        super().__init__(dataclasses.replace(finding, place=shipping, trace=[]), context)
        self.name = finding.subject
        self.large = LARGE_IF_REPEATED if finding.kind == "repeated-argument" else LARGE
        self.size = 0

    def enter(self, frame: types.FrameType) -> Leave | None:
        self.iterations += 1
        if self.iterations > 1:
            return None
        if hasattr(self.statement.node, "decorator_list"):
            return lambda frame, _: self.look(frame)
        self.look(frame)  # beforehand, since the framework may refuse it
        return None

    def look(self, frame: types.FrameType) -> None:
        node = self.statement.node
        with variables_of(frame) as variables:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                work = [("", variables.get(node.name))]
            else:
                parts = [p for child in ast.iter_child_nodes(node) for p in _mentioned(child)]
                work = [(ast.unparse(part), holder_of(part, variables)) for part in parts]
                work += [
                    (ast.unparse(part.value), holder_of(part.value, variables))
                    for part in parts
                    if isinstance(part, ast.Attribute) and callable(holder_of(part, variables))
                ]
        seen = set()
        for name, value in work:
            if self.name in (name, f"self.{name}") and value is not MISSING:
                self.size = max(self.size, _pickled_size(value))
            elif id(value) not in seen:
                seen.add(id(value))
                work.extend(self.travelling_with(value, frame.f_globals))

    def travelling_with(self, value: Any, here: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        if isinstance(value, types.FunctionType):
            module = sys.modules.get(value.__module__)
            by_name = value.__module__ != "__main__" and attribute(module, value.__name__) is value
            if not by_name or (self.compiles and value.__globals__ is here):
                yield from captured_by(value)
        elif isinstance(value, functools.partial):
            yield "", value.func
            yield from ((self.name, bound) for bound in (*value.args, *value.keywords.values()))
        elif isinstance(value, types.MethodType):
            yield from (("", value.__func__), ("self", value.__self__))
        elif isinstance(value, type):
            if value.__module__ == here.get("__name__"):
                yield from (*vars(value).items(), *(("", base) for base in value.__bases__))
        elif not isinstance(value, types.ModuleType):
            yield "", type(value)
            yield from getattr(value, "__dict__", {}).items()
            yield "", attribute(value, "__wrapped__")

    def measure(self, ended: bool) -> Measurement:
        if not self.size:
            return Measurement("refuted", f"'{self.name}' does not travel with it", settled=True)
        verdict = "confirmed" if self.size >= self.large else "refuted"
        reason = f"'{self.name}' travels with it, and pickles to {in_words(self.size)}"
        return Measurement(verdict, reason, bytes_held=self.size, settled=True)
