"""A finding, as `oomlint check --output-format json` prints it."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Span(NamedTuple):
    path: str
    first: int
    last: int

    def overlaps(self, other: "Span") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


class Place(NamedTuple):
    """What a label belongs to. It outlasts changes to a finding's wording, severity and trace."""

    line: str  # PATH:ROW, or PATH:CELL:ROW in a notebook
    rule: str


@dataclass(frozen=True)
class Finding:
    json: dict[str, Any]

    @property
    def rule(self) -> str:
        return str(self.json["code"])

    @property
    def path(self) -> str:
        return str(self.json["filename"])

    @property
    def fingerprint(self) -> str:
        return str(self.json["fingerprint"])

    @property
    def is_note(self) -> bool:
        return bool(self.json["severity"] == "note")

    @property
    def place(self) -> Place:
        parts = self.path, self.json["cell"], self.json["location"]["row"]
        return Place(":".join(str(part) for part in parts if part is not None), self.rule)

    def touches(self, span: Span) -> bool:
        """Whether the finding, or a step of its trace, lies in the span."""
        own = [Span(self.path, self.json["location"]["row"], self.json["end_location"]["row"])]
        for step in self.json["trace"]:
            own.append(Span(step["filename"], step["location"]["row"], step["location"]["row"]))
        return any(map(span.overlaps, own))

    def __str__(self) -> str:
        return f"{self.place.line}: {self.json['severity']}[{self.rule}] {self.json['message']}"


def without_notes(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if not finding.is_note]
