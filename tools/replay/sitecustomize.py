"""Python runs this at start-up, because `oomlint replay` puts its folder on the PYTHONPATH."""

import os
import sys
from importlib import machinery, util


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))


_run_the_one_that_this_hides()
if sys.version_info < (3, 10):  # noqa: UP036
    sys.stderr.write("oomlint: replay needs Python 3.10 or later\n")
    os._exit(2)
else:
    from oomlint_probe import session

    session.start(os.path.dirname(os.path.dirname(__file__)))
