"""Runs the examples in the manual. Usage: test_docs.py OOMLINT"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parent.parent
OOMLINT = sys.argv.pop(1)
SUFFIXES = {"python": ".py", "cuda": ".cu", "c": ".c"}


def run(*arguments, cwd=ROOT):
    return subprocess.run([OOMLINT, *arguments], cwd=cwd, capture_output=True, text=True)


class Manual(unittest.TestCase):
    def rules_reported_in(self, page, heading):
        language, code = re.search(rf"## {heading}\n\n```(\w+)\n(.*?)```", page, re.S).groups()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "example" + SUFFIXES[language]).write_text(code)
            flags = ["--strict", "--min-severity=note", "--output-format=json"]
            result = run("check", *flags, cwd=folder)
        self.assertEqual(result.stderr, "")
        return [finding["code"] for finding in json.loads(result.stdout)]

    def test_each_rule_page_has_true_examples(self):
        rules = [line.split()[0] for line in run("rule").stdout.splitlines()]
        self.assertEqual(rules, sorted(page.stem for page in ROOT.glob("docs/rules/*.md")))
        for rule in rules:
            with self.subTest(rule):
                page = run("rule", rule).stdout
                self.assertEqual(self.rules_reported_in(page, "Bad"), [rule])
                self.assertEqual(self.rules_reported_in(page, "Good"), [])

    def test_the_settings_agree_with_their_schema_and_page(self):
        schema = json.loads((ROOT / "oomlint.schema.json").read_text())
        page = (ROOT / "docs/configuration.md").read_text()

        def names(source, table):
            listed = re.search(table + r"\{(.*?)\}", (ROOT / source).read_text(), re.S).group(1)
            return re.findall(r'"([\w-]+)"', listed)

        keys = names("tools/project/config/config.cpp", "kKeys")
        effects = names("rules/models.cpp", "kEffects")
        rules = [line.split()[0] for line in run("rule").stdout.splitlines()]
        self.assertEqual(list(schema["properties"]), keys)
        model = schema["properties"]["model"]["items"]
        self.assertEqual(model["properties"]["effect"]["enum"], effects)
        self.assertEqual(schema["definitions"]["selector"]["anyOf"][0]["enum"], ["ALL", *rules])
        self.assertEqual([name for name in keys + effects if f"`{name}`" not in page], [])
        for example in re.findall(r"```toml\n(.*?)```", page, re.S):
            jsonschema.validate(tomllib.loads(example), schema)
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "oomlint.toml").write_text(example)
                Path(folder, "empty.py").touch()
                self.assertEqual(run("check", cwd=folder).returncode, 0)

    def test_every_effect_and_operation_is_documented(self):
        for source, pattern, page in [
            ("analyzer/**/effects.h", r'effectNamed\("([\w-]+)"\)', "docs/models.md"),
            ("analyzer/ir/spelling.h", r'\{"(\w+)", \d', "docs/ir.md"),
        ]:
            names = re.findall(pattern, "".join(file.read_text() for file in ROOT.glob(source)))
            self.assertTrue(names)
            text = (ROOT / page).read_text()
            self.assertEqual([name for name in names if f"`{name}`" not in text], [])


unittest.main()
