"""What oomlint asks of the probe. tools/replay/launch.cpp writes it."""

import json
import os
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    path: str
    row: int
    column: int
    role: str  # of a step of a trace


@dataclass(frozen=True)
class Finding:
    number: int
    code: str
    kind: str
    subject: str
    holder: str | None
    place: Place
    trace: list[Place]

    def step(self, role: str) -> Place | None:
        return next((step for step in self.trace if step.role == role), None)


class Plan:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "plan.json"), encoding="utf-8") as file:
            plan = json.load(file)
        self.folder = folder
        self.root: str = plan["root"]
        self.steps: int = plan["steps"]
        self.fixed: dict[str, str] = plan["fixed"]  # the copy to run in place of each file
        self.native: list[int] = plan["native"]  # findings that the supervisor measures
        self.findings = [
            Finding(**f | {"place": Place(**f["place"]), "trace": [Place(**s) for s in f["trace"]]})
            for f in plan["findings"]
        ]
        self._named = {step.path for f in self.findings for step in [f.place, *f.trace]}
        self._own: dict[str, str | None] = {}

    def own_path(self, filename: str) -> str | None:
        """The real path of a code object's file, if it is the user's and not a library's."""
        if filename not in self._own:
            path = os.path.realpath(filename)
            inside = path.startswith(os.path.join(self.root, "")) and not (
                "-packages/" in path or path.startswith((os.path.dirname(os.__file__), self.folder))
            )
            is_script = sys.argv[0] == filename and "-packages/" not in path
            own = (inside or is_script or path in self._named) and os.path.isfile(path)
            self._own[filename] = path if own else None
        return self._own[filename]
