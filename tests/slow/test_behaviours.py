"""The tables that proofs rest on agree with what the installed PyTorch really does."""

import fnmatch
import functools
import tomllib
import unittest
import warnings
from pathlib import Path

import torch

TABLES = Path(__file__).resolve().parents[2] / "rules/behaviours"
ENTRIES = [
    entry
    for file in sorted(TABLES.glob("*.toml"))
    for entry in tomllib.loads(file.read_text())["behaviour"]
]
TENSOR_RESULTS = {"tensor", "alike", "reduced", "loss"}
# What follows the first tensor in a trial call; "x" is another tensor and "i" one of indices.
TRIALS = [(), ("x",), ("x", "x"), (0,), (1,), (0, 1), (0, "i"), (0, "i", "x"), ((2, 2),), (0.5,)]


def names(entry, key):
    return entry.get(key, "").split() + entry.get("both", "").split()


def functions_of(entry):
    prefix = entry["in"] + "." if "in" in entry else ""
    return [name for each in names(entry, "functions") if (name := prefix + each)[:6] == "torch."]


def resolve(name):
    return functools.reduce(getattr, name.split(".")[1:], torch)


def operators_of(entry):
    """The entry's functions and methods that take a tensor first, by name."""
    found = {}
    for name in functions_of(entry):
        package, _, pattern = name.rpartition(".")
        if package in ("torch", "torch.nn.functional", "torch.linalg", "torch.fft"):
            for match in fnmatch.filter(dir(resolve(package)), pattern):
                if match.islower():
                    found[f"{package}.{match}"] = resolve(f"{package}.{match}")
    if entry.get("on") == "tensor":
        found |= {f"Tensor.{name}": getattr(torch.Tensor, name) for name in names(entry, "methods")}
    return found


def trials(operator):
    """Each call that the operator accepts: its first argument, and its result."""
    for shape in (2, 2), (2,), (2, 2, 2), (2, 2, 2, 2):
        for rest in TRIALS:
            first = torch.rand(shape, requires_grad=True) * 1
            made = {"x": first * 2, "i": torch.zeros(shape, dtype=torch.long)}
            try:
                yield first, operator(first, *(made.get(each, each) for each in rest))
            except Exception:  # these arguments are not for it
                continue


class Behaviours(unittest.TestCase):
    def test_each_name_exists(self):
        import torch.utils.data.distributed

        owners = {"tensor": torch.Tensor, "network": torch.nn.Module}
        for entry in ENTRIES:
            for name in functions_of(entry):
                if not set(name) & set("*?") and "tensorboard" not in name:
                    with self.subTest(name):
                        resolve(name)
            if entry.get("on") in owners:
                for name in set(names(entry, "methods")) - {"flatten_parameters"}:
                    self.assertTrue(hasattr(owners[entry["on"]], name), name)

    def test_operators_do_no_more_than_their_entries_say(self):
        warnings.simplefilter("ignore")
        tried = set()
        for entry in ENTRIES:
            does, gives = entry["does"], entry.get("gives", "data")
            if does not in ("computes", "views", "detaches", "reads") or gives in (
                "number",
                "unknown",
            ):
                continue
            for name, operator in operators_of(entry).items():
                with self.subTest(name):
                    for first, result in trials(operator):
                        tried.add(name)
                        self.assertEqual(first._version, 0, "it writes")
                        if gives in TENSOR_RESULTS:
                            self.assertIsInstance(result, torch.Tensor)
                        if not torch.is_tensor(result):
                            continue
                        if does in ("reads", "detaches"):
                            self.assertFalse(result.requires_grad, "it keeps history")
                        if does in ("reads", "computes"):
                            self.assertFalse(torch._C._is_alias_of(first, result), "it is a view")
        self.assertGreater(len(tried), 300)


unittest.main()
