"""The results of one build, which can be saved in a folder and compared with later.

The folder holds `OWNER+NAME@COMMIT.json` for each project, with its findings as oomlint prints
them, and `fixed.json` and `planted.json`, with the verdict for each bug.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from .findings import Finding
from .lists import Project

BUG_PARTS = ("fixed", "planted")


@dataclass
class Run:
    findings: dict[Project, list[Finding]] = field(default_factory=dict)
    verdicts: dict[str, dict[str, str]] = field(default_factory=dict)  # by part and bug


def file_of(folder: Path, project: Project) -> Path:
    return folder / f"{project.repo.replace('/', '+')}@{project.commit}.json"


def load_run(folder: Path, projects: list[Project]) -> Run:
    run = Run()
    for project in projects:
        if (file := file_of(folder, project)).exists():
            run.findings[project] = [Finding(each) for each in json.loads(file.read_text())]
    for part in BUG_PARTS:
        if (file := folder / f"{part}.json").exists():
            run.verdicts[part] = json.loads(file.read_text())
    return run


def save_run(folder: Path, run: Run) -> None:
    """Adds to what the folder holds, so that a run can be saved one part at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    for project, findings in run.findings.items():
        file_of(folder, project).write_text(json.dumps([each.json for each in findings], indent=2))
    saved = load_run(folder, []).verdicts
    for part, verdicts in run.verdicts.items():
        (folder / f"{part}.json").write_text(json.dumps(saved.get(part, {}) | verdicts, indent=2))
