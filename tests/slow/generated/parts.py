"""What all generated programs share: the way that parts are put together, and a preamble."""

import json
import random
import re
import textwrap

PREAMBLE = """\
import collections
import contextlib
import functools
import threading
import torch
import torch.nn.functional as F
from torch import nn
torch.manual_seed(0)
"""
NETWORK = "nn.Sequential(*[m for _ in range(6) for m in (nn.Linear(4, 4), nn.Tanh())])"
SET_UP = """\
model = {network}
opt = torch.optim.SGD(model.parameters(), 0.1)
data = torch.utils.data.DataLoader(torch.randn(12, 4), batch_size=4)
"""


def fill(template, **parts):
    """Puts each part in the place of its <name>, indented like the line that it lands on."""

    def line_with_parts(line):
        indent = "\n" + " " * (len(line) - len(line.lstrip()))
        return re.sub(
            r"<(\w+)>",
            lambda m: parts[m[1]].replace("\n", indent) if m[1] in parts else m[0],
            line,
        )

    lines = map(line_with_parts, textwrap.dedent(template).strip("\n").split("\n"))
    return "\n".join(line for line in lines if line.strip())


class Dice(random.Random):
    def mostly(self, harmless, *hazards):
        """One of the harmless choices, or less often a hazard, so that many fixes are safe."""
        return self.choice(harmless if self.random() < 0.7 else hazards)


def package(dice, library, script, network=NETWORK):
    """The files of a project that defines `library` and then runs `script`."""
    script = SET_UP.format(network=network) + script + "\n"
    library = PREAMBLE + library + "\n"
    layout = dice.choice(["script", "script", "guarded", "import", "wildcard", "path", "notebook"])
    names = ", ".join(sorted(set(re.findall(r"^(?:def|class) (\w+)", library, re.MULTILINE))))
    if layout == "notebook":
        magic = dice.choice(["", "%time ", "%prun "])
        script = re.sub(r"^(?=[\w.]+\(.*\)$)", magic, script, flags=re.MULTILINE)
        cells = [{"cell_type": "code", "source": cell} for cell in (library, script)]
        return {"main.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4})}
    if layout == "guarded":
        script = 'if __name__ == "__main__":\n' + textwrap.indent(script, "    ")
    if layout in ("script", "guarded") or not names:
        return {"main.py": library + script}
    imports = "".join(re.findall(r"^(?:import|from) .*\n", library, re.MULTILINE))
    if layout == "path":
        imports += f'import sys\nsys.path.append("core")\nfrom engine import {names}\n'
    else:
        imports += f"from core.engine import {'*' if layout == 'wildcard' else names}\n"
    return {"core/engine.py": library, "main.py": imports + script}
