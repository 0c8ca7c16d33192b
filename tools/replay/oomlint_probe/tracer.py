"""Calls back around chosen statements and at the head of each loop, in the user's files only."""

import collections
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

from .plan import Plan
from .statements import Source, Statement
from .watch import Enter, Leave

# Library functions whose call shows that a network is at work.
WORK = {"_call_impl", "backward"}
MOST_IDLE_CALLS = 1000


@dataclass(frozen=True, eq=False)
class Hook:
    statement: Statement
    enter: Enter


class Tracer:
    def __init__(self, plan: Plan, on_loop: Callable[[FrameType, bool], bool]) -> None:
        """`on_loop` learns whether a network ran in the pass, and tells whether that counted."""
        self.plan, self.on_loop = plan, on_loop
        self.hooks: list[Hook] = []
        self.loaded: set[str] = set()
        self.work = 0
        self.idle_calls: collections.Counter[CodeType] = collections.Counter()
        self._sources: dict[str, Source] = {}
        self._libraries: set[str] = set()
        self._hooks_of: dict[CodeType, list[Hook] | None] = {}

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path, self.plan.fixed.get(path, path))
        return self._sources[path]

    def start(self) -> None:
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def is_running(self) -> bool:
        return sys.gettrace() == self.on_call

    def on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        # This runs for every Python call of the program, so the common case comes first.
        code = frame.f_code
        if code.co_name in WORK:
            self.work += 1
        if code.co_filename in self._libraries:
            return None
        if not (path := self.plan.own_path(code.co_filename)):
            self._libraries.add(code.co_filename)
            return None
        if code not in self._hooks_of:
            self.loaded.add(path)
            hooks = [hook for hook in self.hooks if hook.statement.runs_in(frame)]
            loops = any(row in self.source(path).loops for *_, row in code.co_lines())
            self._hooks_of[code] = hooks if hooks or loops else None
        wanted = self._hooks_of[code]
        self.idle_calls[code] += 1
        if wanted is None or (not wanted and self.idle_calls[code] > MOST_IDLE_CALLS):
            return None
        return _FrameTracer(self, wanted, self.source(path).loops).on_event


class _FrameTracer:
    def __init__(self, tracer: Tracer, hooks: list[Hook], loops: dict[int, range]) -> None:
        self.tracer, self.hooks, self.loops = tracer, hooks, loops
        self.running: dict[Hook, tuple[int, Leave | None]] = {}  # with where each one began
        self.work_at: dict[int, int] = {}  # when each loop's current pass began
        self.last_row = 0

    def on_event(self, frame: FrameType, event: str, result: Any) -> Any:
        if event == "return":
            for hook in reversed(list(self.running)):
                self.leave(hook, frame, result)
        elif event == "line":
            self.on_line(frame, frame.f_lineno)
        return self.on_event

    def leave(self, hook: Hook, frame: FrameType, result: Any) -> None:
        if leave := self.running.pop(hook)[1]:
            leave(frame, result)

    def on_line(self, frame: FrameType, row: int) -> None:
        for hook, (start, _) in reversed(list(self.running.items())):
            again = frame.f_lasti <= start or hook.statement.shares_row_with_loop
            if again or row not in hook.statement.rows:
                self.leave(hook, frame, None)
        if row in self.loops:
            worked = self.tracer.work > self.work_at.get(row, 0)
            self.work_at[row] = self.tracer.work
            if self.last_row in self.loops[row] and self.tracer.on_loop(frame, worked):
                self.tracer.idle_calls[frame.f_code] = 0
        self.last_row = row
        for hook in self.hooks:
            if row in hook.statement.rows and hook not in self.running:
                self.running[hook] = frame.f_lasti, hook.enter(frame)
