"""Checks each file or folder here as a project of its own, and compares its fixes with its marks.

A line that ends in `# safe`, `# unsafe` or `# none` must have a finding with such a fix, and the
fix's message must hold any text after a colon. A file named `preamble` goes before each script.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

MARK = re.compile(r"# (safe|unsafe|none)(?:: (.*))?$")


def make_project(entry):
    if entry.is_file():
        folder = Path(entry.stem)
        folder.mkdir()
        (folder / entry.name).write_text(Path("preamble").read_text() + entry.read_text())
        entry = folder
    (entry / ".git").mkdir()
    return entry


def complaints(project):
    command = ["oomlint", "check", "--output-format=json", "--min-severity=note", "--exit-zero"]
    found = {}
    for finding in json.loads(subprocess.check_output(command, cwd=project)):
        fix = finding["fix"] or {"applicability": "none", "message": ""}
        found.setdefault((finding["filename"], finding["location"]["row"]), []).append(fix)
    marks = {
        (str(file.relative_to(project)), row): mark
        for file in project.rglob("*.py")
        for row, line in enumerate(file.read_text().splitlines(), 1)
        if (mark := MARK.search(line))
    }
    if not marks:
        yield f"{project}: no line is marked"
    for place, mark in marks.items():
        fixes = [(fix["applicability"], fix["message"]) for fix in found.get(place, [])]
        if not any(kind == mark[1] and (mark[2] or "") in message for kind, message in fixes) or (
            mark[1] != "safe" and any(kind == "safe" for kind, _ in fixes)
        ):
            yield f"{project}/{place[0]}:{place[1]}: expected '{mark[0]}', found {fixes}"


entries = sorted(path for path in Path().iterdir() if path.name not in (".git", "preamble"))
sys.exit("\n".join(text for entry in entries for text in complaints(make_project(entry))) or 0)
