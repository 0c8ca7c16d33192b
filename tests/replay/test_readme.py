"""The README's commands print what it shows."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def without_measurements(text):
    return re.sub(r"[\d.]+ MB per step|after \d+ steps|[▁-█]+", "#", text)


@pytest.mark.parametrize("command", ["check", "replay", "fit"])
def test_the_readme_shows_real_output(project, command):
    readme = (ROOT / "README.md").read_text()
    line, shown = re.search(rf"\$ oomlint ({command}.*?)\n(.*?)```", readme, re.S).groups()
    shutil.copy(ROOT / "docs/example/train.py", project.folder)
    words = [project.python if word == "python" else word for word in line.split()]
    printed = project.oomlint(*words).stdout
    # A real run's bytes depend on the processor's kernels.
    if command == "replay":
        shown, printed = without_measurements(shown), without_measurements(printed)
    for part in shown.split("…\n"):
        assert part in printed
