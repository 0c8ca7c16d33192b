"""What users stored with an earlier release still works. Usage: test_released.py OOMLINT

The baseline and the findings in programs/ were written by b78c8aa, with the config and the models
beside them. None of these files may change.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

OOMLINT = sys.argv.pop(1)
PROGRAMS = Path(__file__).parent / "programs"
STORED = json.loads((PROGRAMS / "findings.json").read_text())


def picked(findings, *keys):
    return [[finding[key] for key in keys] for finding in findings]


class Released(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(PROGRAMS, self.folder, dirs_exist_ok=True)

    def run_json(self, command, *arguments):
        words = [OOMLINT, command, "--no-cache", "--output-format=json", *arguments]
        return json.loads(subprocess.run(words, cwd=self.folder, capture_output=True).stdout)

    def test_config_and_models_give_the_same_findings_and_fingerprints(self):
        found = self.run_json("check")
        keys = "code", "severity", "filename", "cell", "location", "end_location", "fingerprint"
        self.assertEqual(picked(found, *keys), picked(STORED, *keys))
        self.assertLessEqual(STORED[0].keys(), found[0].keys())

    def test_the_baseline_hides_them_all(self):
        self.assertEqual(self.run_json("check", "--baseline=baseline.json"), [])

    def test_replay_reads_what_the_findings_are_about(self):
        expected = self.run_json("check")
        # Without their fingerprints they are not found again, so replay has only the file.
        stored = [finding | {"fingerprint": ""} for finding in STORED]
        (self.folder / "findings.json").write_text(json.dumps(stored))
        unprotected = "--allow-writes", "--allow-network"
        read = self.run_json("replay", "--findings=findings.json", *unprotected, "--", "true")
        self.assertEqual(picked(read, "code", "kind"), picked(expected, "code", "kind"))
        for old, new in zip(read, expected, strict=True):
            if new["code"] in ("stale-graph", "ineffective-release"):
                self.assertEqual(old["subject"], new["subject"])
            for step, current in zip(old["trace"], new["trace"], strict=True):
                if current["role"] in ("skip", "next-pass", "intent", "branch", "exit"):
                    self.assertEqual(step["role"], current["role"])


unittest.main()
