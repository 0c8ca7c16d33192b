"""Shows the watches what the program gives to `torch.save`."""

import functools
from collections.abc import Callable
from typing import Any

listeners: list[Callable[[Any], None]] = []


def report(torch: Any) -> None:
    save = torch.save

    @functools.wraps(save)
    def reporting(obj: Any, *args: Any, **kwargs: Any) -> Any:
        for listener in listeners:
            listener(obj)
        return save(obj, *args, **kwargs)

    torch.save = reporting
