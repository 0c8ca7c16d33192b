"""What libraries do that needs real values, real kernels or a compiler."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from .. import imports
from ..plan import Plan
from ..training import Function, wrap
from . import contents
from .executor import GUESSED_VALUE

MOST_GUESSED_BYTES = 2**26
PAGED = "A paged optimizer's state is counted on the card, though CUDA can move it to the host."
COMPILED = (
    "What torch.compile is given runs uncompiled. Compiling usually lowers the activations, and "
    "can raise them."
)


class Libraries:
    def __init__(self, plan: Plan, caveat: Callable[[str], None]) -> None:
        self.plan, self.caveat = plan, caveat
        self.compiles = False

    def install(self) -> None:
        for name in "numpy", "tolist":
            wrap(torch.Tensor, name, self._export)
        wrap(torch, "compile", self._compile)
        imports.after_import("bitsandbytes.functional", self._count_paged_memory)
        # Guessed probabilities do not add up to one.
        torch.distributions.Distribution.set_default_validate_args(False)

    def _count_paged_memory(self, library: Any) -> None:
        def get_paged(*shape: int, dtype: Any = torch.float32, device: Any = "cuda") -> Any:
            self.caveat(PAGED)
            return torch.empty(shape, dtype=dtype, device=device)

        library.get_paged = get_paged
        library.fill = lambda tensor, value, *_, **__: tensor.fill_(value)

    def _export(self, export: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        """These read the memory, past all operators."""
        if not contents.is_known(tensor):
            self.caveat(GUESSED_VALUE)
            # A guess would take as much host memory as a real run; untouched pages are zeros.
            if tensor.numel() * tensor.element_size() < MOST_GUESSED_BYTES:
                with torch._C._DisableTorchDispatch():
                    tensor = contents.with_values(tensor)
        return export(tensor, *args, **kwargs)

    def _compile(self, compile_it: Function, /, model: Any = None, **kwargs: Any) -> Any:
        # Libraries also compile small functions as they are imported, which may never run.
        code = getattr(model, "__code__", None)
        matters = (
            self.plan.own_path(code.co_filename) or inspect.ismethod(model)
            if code
            else model is not None
        )
        if matters and not kwargs.get("disable"):
            self.compiles = True
            self.caveat(COMPILED)
        return compile_it(model, **kwargs)
