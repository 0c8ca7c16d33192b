"""What must not change the findings, on the rule tests' programs.

Usage: test_properties.py OOMLINT
"""

import ast
import io
import json
import random
import shutil
import subprocess
import sys
import tempfile
import tokenize
import unittest
from pathlib import Path

OOMLINT = sys.argv.pop(1)
TESTS = Path(__file__).parent
SEEDS = range(3)
TELLING_WORDS = (
    "training epoch len( batches) % volatile .data[0] requires_grad = False loss.backward() "
    "torch.no_grad() self.net.eval() handle.remove() plt.show() import_module cache"
)


def with_filler(text, chance):
    """Comments and blank lines after any line end that is no part of a string."""
    ends = {
        token.start[0]
        for token in tokenize.generate_tokens(io.StringIO(text).readline)
        if token.type in (tokenize.NEWLINE, tokenize.NL)
    }
    fillers = ["", "", "\n", "# a remark\n", "      # total += (\n", f"# {TELLING_WORDS}\n"]
    lines = enumerate(text.splitlines(keepends=True), 1)
    return "".join(line + (chance.choice(fillers) if row in ends else "") for row, line in lines)


def with_other_names(text, chance):
    """Renames the variables that a function assigns and that nothing else is called after."""
    tree = ast.parse(text)
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        nodes = list(ast.walk(function))
        if any(isinstance(node, ast.ClassDef | ast.Global | ast.Nonlocal) for node in nodes):
            continue
        names = [node for node in nodes if isinstance(node, ast.Name)]
        fixed = {getattr(node, "arg", None) or getattr(node, "name", None) for node in nodes}
        assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)} - fixed
        renamed = {name: f"q{chance.randrange(10**9)}" for name in sorted(assigned)}
        for node in names:
            node.id = renamed.get(node.id, node.id)
    return ast.unparse(tree)


class Properties(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for source in sorted((TESTS / "lit/rules").iterdir()):
            project = self.root / source.name.replace(".", "_")
            (project / ".git").mkdir(parents=True)
            if source.suffix == ".test":
                subprocess.run(["split-file", source, project], check=True)
            else:
                shutil.copy(source, project)
        self.python = sorted(self.root.rglob("*.py"))

    def check(self, *arguments, status=1):
        command = [OOMLINT, "check", "--no-cache", "--output-format=json", *arguments]
        ran = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        self.assertEqual(ran.returncode, status, ran.stderr)
        return json.loads(ran.stdout)

    def assert_unchanged_by(self, change, summary, *arguments):
        originals = {file: file.read_text() for file in self.python}
        expected = summary(self.check(*arguments))
        self.assertGreater(len(expected), 10)
        for seed in SEEDS:
            chance = random.Random(seed)
            for file, text in originals.items():
                file.write_text(change(text, chance))
            self.assertEqual(summary(self.check(*arguments)), expected, f"seed {seed}")

    def test_comments_and_blank_lines(self):
        def summary(findings):
            return [(f["filename"], f["severity"], f["fingerprint"]) for f in findings]

        self.assert_unchanged_by(with_filler, summary, "--min-severity=note")

    def test_an_unrelated_file(self):
        expected = self.check("--min-severity=note")
        for project in self.root.iterdir():
            trees = [ast.parse(file.read_text()) for file in project.rglob("*.py")]
            nodes = [node for tree in trees for node in ast.walk(tree)]
            names = sorted({node.name for node in nodes if isinstance(node, ast.FunctionDef)})
            calls = "".join(f"    other.{name}()\n" for name in names)
            text = f"import torch\n@torch.no_grad()\ndef unrelated(other):\n    pass\n{calls}"
            if len(trees) == 1:
                (project / "unrelated.py").write_text(text)
        self.assertEqual(self.check("--min-severity=note"), expected)

    def test_errors_do_not_rest_on_names(self):
        def summary(findings):
            return [(f["filename"], f["code"]) for f in findings]

        self.assert_unchanged_by(with_other_names, summary, "--min-severity=error")

    def test_file_order_threads_and_the_prefilter(self):
        expected = self.check("-j1", "--min-severity=note")
        self.assertEqual(self.check("--no-prefilter", "--min-severity=note"), expected)
        self.assertEqual(self.check("--no-prefilter"), self.check())
        suffixes = {".py", ".ipynb", ".c", ".cpp", ".cu", ".h", ".cuh", ".hpp"}
        files = sorted(file for file in self.root.rglob("*") if file.suffix in suffixes)
        for seed in SEEDS:
            random.Random(seed).shuffle(files)
            self.assertEqual(
                self.check(f"-j{2 + 3 * seed}", "--min-severity=note", *files), expected
            )

    def test_a_file_gives_the_same_findings_alone(self):
        def files_of(finding):
            return {place["filename"] for place in [finding, *finding["trace"]]}

        everything = self.check("--min-severity=note")
        shared = {name for f in everything if len(files_of(f)) > 1 for name in files_of(f)}
        self.assertGreater(len(shared), 10)
        for name in sorted(shared):
            expected = [finding for finding in everything if name in files_of(finding)]
            alone = self.check("--min-severity=note", "--exit-zero", name, status=0)
            self.assertEqual(alone, expected, name)

    def test_fixes_settle(self):
        before = [file.read_text() for file in self.python]
        left = self.check("--fix", "--unsafe-fixes")
        after = [file.read_text() for file in self.python]
        self.assertNotEqual(after, before)
        for text in after:
            ast.parse(text)
        self.assertEqual(self.check("--fix", "--unsafe-fixes"), left)
        self.assertEqual([file.read_text() for file in self.python], after)


unittest.main()
