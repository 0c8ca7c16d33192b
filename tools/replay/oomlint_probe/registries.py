"""graph-growth: counts what the finding's statement added to a framework, while that is kept."""

import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from .plan import Finding
from .statements import value_named, variables_of
from .watch import Context, Leave, Measurement, Watch, judge_count

# How many of the things that one iteration made are still kept.
Kept = Callable[[], int]


def _hooks(finding: Finding, frame: FrameType) -> Callable[[], Kept]:
    handle = sys.modules["torch"].utils.hooks.RemovableHandle
    construct, made = handle.__init__, []

    def spy(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        made.append((self.hooks_dict_ref, self.id))

    def finish() -> Kept:
        handle.__init__ = construct
        return lambda: sum(key in (hooks() or ()) for hooks, key in made)

    handle.__init__ = spy
    return finish


def _figures(finding: Finding, frame: FrameType) -> Callable[[], Kept]:
    def managers() -> list[Any]:
        return list(sys.modules["matplotlib._pylab_helpers"].Gcf.figs.values())

    before = weakref.WeakSet(managers())

    def finish() -> Kept:
        made = weakref.WeakSet(each for each in managers() if each not in before)
        return lambda: sum(each in made for each in managers())

    return finish


def _ops(finding: Finding, frame: FrameType) -> Callable[[], Kept]:
    current = sys.modules["tensorflow"].compat.v1.get_default_graph
    graph, before = weakref.ref(current()), current().version

    def finish() -> Kept:
        made = current().version - before if current() is graph() else 0
        return lambda: made if current() is graph() else 0

    return finish


def _traces(finding: Finding, frame: FrameType) -> Callable[[], Kept]:
    with variables_of(frame) as variables:
        function = weakref.ref(value_named(finding.subject, variables))

    def count() -> int:
        if (alive := function()) is None:
            return 0
        return int((getattr(alive, "_cache_size", None) or alive.experimental_get_tracing_count)())

    before = count()

    def finish() -> Kept:
        made = count() - before
        return lambda: min(made, count())

    return finish


KINDS = {
    "hook": ("hooks", _hooks),
    "figure": ("figures", _figures),
    "op": ("ops", _ops),
    "trace": ("traces", _traces),
}


class Registered(Watch):
    def __init__(self, finding: Finding, context: Context) -> None:
        super().__init__(finding, context)
        self.kind = KINDS.get(finding.kind)
        self.made: list[Kept] = []
        self.counts: list[int] = []

    def enter(self, frame: FrameType) -> Leave | None:
        if not self.kind:
            return super().enter(frame)
        finish = self.kind[1](self.finding, frame)

        def leave(frame: FrameType, result: Any) -> None:
            self.iterations += 1
            self.made.append(finish())
            self.counts.append(sum(kept() for kept in self.made))

        return leave

    def measure(self, ended: bool) -> Measurement:
        return judge_count(self, self.counts, self.kind[0]) if self.kind else super().measure(ended)
