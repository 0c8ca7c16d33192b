"""Runs a generated project, and tells all that came of it."""

import contextlib
import io
import json
import os
import re
import sys
import warnings
from pathlib import Path

import matplotlib
import torch


def prepare():
    """Does the slow imports once, ahead of the forks."""
    matplotlib.use("Agg")
    torch.set_num_threads(1)
    torch.optim.SGD([torch.zeros(1)]).step()
    sys.path.append(str(Path(__file__).parent / "installed"))
    sys.dont_write_bytecode = True
    __import__("elsewhere")


def source_of_main():
    if os.path.exists("main.py"):
        return Path("main.py").read_text()
    cells = json.loads(Path("main.ipynb").read_text())["cells"]
    return re.sub(r"%(time|prun) ", "", "\n".join(cell["source"] for cell in cells))


def run_here():
    sys.path.insert(0, os.getcwd())
    warnings.simplefilter("ignore")
    names, printed, error = {"__name__": "__main__"}, io.StringIO(), None
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        try:
            exec(source_of_main(), names)
        except Exception as raised:
            error = repr(raised)
    weights = [
        (p.tolist(), None if p.grad is None else p.grad.tolist())
        for p in names["model"].parameters()
    ]
    return {"printed": printed.getvalue(), "error": error, "weights": weights}


def outcome_of(folder):
    """What the project prints and raises, and the weights and gradients that it ends with."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.chdir(folder)
            with open(writer, "w") as pipe:
                pipe.write(re.sub(r"0x[0-9a-f]+", "0x", json.dumps(run_here())))
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return json.loads(text, parse_constant=str)
