"""ineffective-release: whether what a statement was to free is still there afterwards."""

import ast
import gc
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from .heap import Contents, is_tensor
from .plan import Finding
from .statements import MISSING, value_named, variables_of
from .watch import Context, Leave, Measurement, Watch, in_words

# Gives the verdict, from the variables at the point where the memory should be free.
Judge = Callable[[dict[str, Any]], Measurement]


def _verdict(futile: bool, reason: str, size: int | None = None) -> Measurement:
    if not futile:
        return Measurement("refuted", reason, settled=True)
    return Measurement("confirmed", reason, bytes_held=size, settled=True)


def _is_held_by_container(thing: Any, variables: dict[str, Any]) -> bool:
    mine = [variables, *(vars(module) for module in list(sys.modules.values()) if module)]
    return any(
        isinstance(holder, list | tuple | dict | set) and not any(holder is each for each in mine)
        for holder in gc.get_referrers(thing)
    )


class FutileRelease(Watch):
    def __init__(self, finding: Finding, context: Context) -> None:
        super().__init__(finding, context)
        self.result: Measurement | None = None
        self.judge: Judge | None = None
        self.collects = finding.step("intent")
        if self.collects:
            context.on(self.collects, self.conclude)

    def enter(self, frame: FrameType) -> Leave | None:
        self.iterations += 1
        with variables_of(frame) as variables:
            self.judge = self.prepare(variables)
        return None if self.collects else lambda frame, _: self.conclude(frame)

    def conclude(self, frame: FrameType) -> None:
        if self.judge and not (self.result and self.result.verdict == "confirmed"):
            gc.collect()
            with variables_of(frame) as variables:
                self.result = self.judge(variables)
        self.judge = None

    def prepare(self, variables: dict[str, Any]) -> Judge | None:
        if self.finding.kind == "open-session":
            graph = sys.modules["tensorflow"].compat.v1.get_default_graph()
            return self.dropped("the old graph", graph, None) if graph.version else None
        name, kind = self.finding.subject, self.finding.kind
        value = value_named(name, variables)
        if kind == "wrong-name":
            value = value_named(f"self.{name}", variables)
        if value is MISSING:
            return None
        if kind in ("discarded", "rebound"):
            return self.moved(name, value)
        return self.dropped(f"'{name}'", value, self.finding.holder if kind == "held" else None)

    def moved(self, name: str, tensor: Any) -> Judge:
        """For a copy to the host, or without history, that is to replace a tensor."""
        if not is_tensor(tensor):
            return lambda _: _verdict(False, f"'{name}' is no tensor")
        methods = {ast.unparse(call.func).split(".")[-1] for call in self.statement.calls()}
        targets = self.statement.targets()
        stores_back = any(not isinstance(target, ast.Name) for target in targets)
        original, size = weakref.ref(tensor), Contents([tensor]).size()

        def judge(variables: dict[str, Any]) -> Measurement:
            if (left := original()) is None:
                return _verdict(False, "the original tensor was freed")
            if stores_back or not methods & {"cpu", "to", "detach"}:
                return _verdict(False, "the line ran, and no longer loses its result")
            if methods == {"detach"} and left.grad_fn is None:
                return _verdict(False, f"'{name}' has no history")
            if targets and not _is_held_by_container(left, variables):
                return _verdict(False, "nothing else holds the original tensor")
            return _verdict(True, f"the original tensor is unchanged, with {in_words(size)}", size)

        return judge

    def dropped(self, name: str, value: Any, holder: str | None) -> Judge | None:
        sizes = {serial: block.size for serial, block in Contents([value]).blocks.items()}
        try:
            original = weakref.ref(value)
        except TypeError:
            return None

        def judge(variables: dict[str, Any]) -> Measurement:
            if not holder:
                alive = original() is not None
                outcome = "is still alive" if alive else "was freed"
                return _verdict(alive, f"{name} {outcome}", sum(sizes.values()) or None)
            held = Contents([value_named(holder, variables)]).blocks
            size = sum(size for serial, size in sizes.items() if serial in held)
            if 2 * size <= sum(sizes.values()):
                return _verdict(False, f"'{holder}' does not hold {name}")
            return _verdict(True, f"'{holder}' still holds {in_words(size)} of {name}", size)

        return judge

    def measure(self, ended: bool) -> Measurement:
        return self.result or Measurement("inconclusive", "its value could not be followed")
