"""Turns off the trackers and hub uploads that a program turns on in its own code.

tools/sandbox/offline.cpp does the rest, with environment variables.
"""

import contextlib
import functools
import inspect
import os
import re
from collections.abc import Callable
from typing import Any

from .imports import after_import

Function = Callable[..., Any]

# The hub client's methods that change something are known by their first word.
HUB_COMMITS = re.compile(r"create_commit|(upload|delete|copy)_(file|folder)s?")
HUB_CHANGES = re.compile(
    r"(add|batch|change|comment|copy|create|delete|duplicate|edit|merge|move|pause|permanently"
    r"|preupload|rename|request|restart|set|super_squash|sync|update|upload)_\w+"
)
# Libraries that are told to stay offline raise an error without ever opening a socket.
OFFLINE_ERRORS = {"LocalEntryNotFoundError", "OfflineModeIsEnabled"}


def turn_off() -> None:
    store = os.environ.get("MLFLOW_TRACKING_URI")
    for module, name, change in [
        ("mlflow.tracking._tracking_service.utils", "_resolve_tracking_uri", _returning(store)),
        ("mlflow.tracking._model_registry.utils", "_resolve_registry_uri", _returning(store)),
        ("neptune", "Run.__init__", _in_mode("debug")),
        ("swanlab", "init", _in_mode("disabled")),
        ("wandb", "init", _in_mode("disabled")),
        # Even offline, it tells its makers which version runs.
        (
            "clearml.utilities.check_updates",
            "CheckPackageUpdates.check_new_package_available",
            _returning(None),
        ),
        # It asks the hub to check each model card before an upload.
        ("huggingface_hub.repocard", "RepoCard.validate", _returning(None)),
    ]:
        after_import(module, functools.partial(_replace, name=name, change=change))
    after_import("huggingface_hub.hf_api", _disable_hub)


def lacked_network(error: BaseException | None) -> bool:
    seen: list[BaseException] = []
    while error is not None and not any(error is earlier for earlier in seen):
        seen.append(error)
        error = error.__cause__ or error.__context__
    return any(name in f"{type(each).__name__} {each}" for each in seen for name in OFFLINE_ERRORS)


def _replace(module: Any, name: str, change: Callable[[Function], Function]) -> None:
    *owners, last = name.split(".")
    # Another version may lack it, and a folder of logs named like the library can be imported too.
    with contextlib.suppress(AttributeError):
        owner = functools.reduce(getattr, owners, module)
        function = getattr(owner, last)
        setattr(owner, last, functools.wraps(function)(change(function)))


def _returning(value: Any) -> Callable[[Function], Function]:
    return lambda _: lambda *_, **__: value


def _in_mode(mode: str) -> Callable[[Function], Function]:
    return lambda function: lambda *args, **kwargs: function(*args, **kwargs | {"mode": mode})


def _disable_hub(hub: Any) -> None:
    for name, method in list(vars(hub.HfApi).items()):
        if not (HUB_CHANGES.fullmatch(name) and inspect.isfunction(method)):
            continue
        setattr(hub.HfApi, name, _pretending(hub, method))
        # The module's functions are methods of one client, which were bound at its import.
        if inspect.ismethod(bound := getattr(hub, name, None)):
            setattr(hub, name, getattr(bound.__self__, name))


def _pretending(hub: Any, method: Function) -> Function:
    """Does nothing, and returns what callers expect of a success."""

    @functools.wraps(method)
    def pretend(client: Any, *args: Any, **kwargs: Any) -> Any:
        repository = str(kwargs.get("repo_id") or (args[0] if args else "repository"))
        owner, name = ["oomlint", *repository.split("/")][-2:]
        kind = kwargs.get("repo_type") or "model"
        url = f"{client.endpoint}/{'' if kind == 'model' else f'{kind}s/'}{owner}/{name}"
        result = None
        if method.__name__ == "create_repo":
            result = hub.RepoUrl(url, endpoint=client.endpoint)
        elif HUB_COMMITS.fullmatch(method.__name__):
            commit = "0" * 40
            endpoint = {"_endpoint": client.endpoint}
            result = hub.CommitInfo(
                commit_url=f"{url}/commit/{commit}",
                commit_message=kwargs.get("commit_message") or "",
                commit_description="",
                oid=commit,
                **(endpoint if "_endpoint" in hub.CommitInfo.__annotations__ else {}),
            )
        return client.run_as_future(lambda: result) if kwargs.get("run_as_future") else result

    return pretend
