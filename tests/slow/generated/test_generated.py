"""Safe fixes change no generated outcome. Usage: test_generated.py OOMLINT [SEED [N]]"""

import collections
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import evaluations
import figures
import kept_values
import leftovers
import views
from outcome import outcome_of, prepare
from parts import Dice

OOMLINT = sys.argv[1]
SEED = int(sys.argv[2]) if len(sys.argv) > 2 else 0
COUNT = int(sys.argv[3]) if len(sys.argv) > 3 else 1750
FAMILIES = [kept_values, evaluations, kept_values, evaluations, leftovers, views, figures]


class Project:
    def __init__(self, folder, files):
        self.folder, self.files = Path(folder), files
        (self.folder / ".git").mkdir()
        self.restore()

    def restore(self):
        for name, text in self.files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)

    def text(self):
        return "".join(f"# {name}\n{(self.folder / name).read_text()}\n" for name in self.files)

    def fix(self, *options):
        """Whether that changed anything."""
        before = self.text()
        command = [OOMLINT, "check", "--no-cache", "--min-severity=note", "--exit-zero", "--fix"]
        subprocess.run([*command, *options], cwd=self.folder, check=True, capture_output=True)
        return self.text() != before


class Generated(unittest.TestCase):
    def test_outcomes_stay_the_same(self):
        prepare()
        fixed, broken_by_unsafe = collections.Counter(), collections.Counter()
        for index in range(COUNT):
            family = FAMILIES[index % len(FAMILIES)]
            with self.subTest(index), tempfile.TemporaryDirectory() as folder:
                project = Project(folder, family.generate(Dice(f"{SEED} {index}")))
                expected = outcome_of(folder)
                if project.fix():
                    fixed[family.__name__] += 1
                    self.assertEqual(outcome_of(folder), expected, project.text())
                    self.assertFalse(project.fix(), "it did not settle:\n" + project.text())
                if project.fix("--unsafe-fixes") and outcome_of(folder) != expected:
                    broken_by_unsafe[family.__name__] += 1
        print(f"{COUNT} programs; changed by safe fixes: {dict(fixed)}")
        print(f"broken by unsafe fixes: {dict(broken_by_unsafe)}")
        # Else the test would pass with no safe fixes at all, or with programs that nothing breaks.
        self.assertGreaterEqual(fixed.total(), COUNT * 2 // 7)
        for counts in fixed, broken_by_unsafe:
            self.assertEqual(set(counts), {family.__name__ for family in FAMILIES})


unittest.main(argv=sys.argv[:1])
