import os

import lit.formats

build = lit_config.params["build"]
config.name = "oomlint"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".py", ".c", ".cpp", ".cu", ".test"]
config.excludes = ["lit.cfg.py", "expect_fixes.py"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(build, "lit")
config.environment["PATH"] = os.path.join(build, "bin") + os.pathsep + os.environ["PATH"]

config.environment["OOMLINT_CACHE_DIR"] = os.path.join(build, "cache")

# Each test gets a project of its own, so that no other test's code counts as a caller.
fresh = "rm -rf %t && mkdir -p %t/.git && cd %t"
findings = "oomlint check --output-format concise --min-severity note --strict --exit-zero"
# Any finding that the test does not list fails it.
expect = "FileCheck %s --implicit-check-not='{{(error|warning|note)\\[}}'"
config.substitutions += [
    ("%check-project", f"{fresh} && split-file --leading-lines %s %t && {findings} | {expect}"),
    ("%check", f"{fresh} && cp %s . && {findings} | {expect}"),
    ("%fixes", f"{fresh} && split-file %s %t && python3 {config.test_source_root}/expect_fixes.py"),
    ("%project", f"{fresh} && split-file %s %t"),
]
