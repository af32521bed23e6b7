"""Classes by name.

A weights file names its network and its task. It can choose nothing but a class that crowdkit, an installed
plugin or the running program has registered, so opening one runs no code from it.
"""

from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from crowdkit.errors import InputError
from crowdkit.plugins import import_plugins

Class = TypeVar("Class", bound=type)

# By role, the modules of crowdkit that register classes when they are imported.
_BUILT_IN = {
    "network": "crowd.p2pnet crowd.density objects.laonet objects.similarity "
    "reid.baseline reid.pcb reid.mgn reid.hybrid",
    "task": "crowd.task objects.task reid.task",
}
_classes: dict[str, dict[str, type]] = defaultdict(dict)


def register(name: str) -> Callable[[Class], Class]:
    """A decorator that gives a network, a task or a backbone the name by which files and configs know it."""

    def add(cls: Class) -> Class:
        role = getattr(cls, "role", None)
        if role is None:
            raise InputError(
                f"{cls.__name__} is not a network, a task or a backbone of crowdkit. "
                "Losses, datasets and callbacks need no registering: name them with _target_."
            )
        is_ours = cls.__module__.startswith("crowdkit.")
        earlier = (_classes[role] if is_ours else registered_classes(role, plugins=False)).get(name, cls)
        if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
            raise InputError(f"The {role} name {name!r} is taken by {earlier.__module__}.{earlier.__name__}.")
        _classes[role][name] = cls
        return cls

    return add


def registered_classes(role: str, *, plugins: bool = True) -> dict[str, type]:
    for module in _BUILT_IN.get(role, "").split():
        import_module(f"crowdkit.{module}")
    if plugins:
        import_plugins()
    return _classes[role]


def find_class(role: str, name: str) -> Any:
    """Plugins are imported only for a name that is not known without them."""
    known = registered_classes(role, plugins=False)
    if name not in known and name not in registered_classes(role):
        raise InputError(
            f"No {role} is registered as {name!r}. Choose from: {', '.join(sorted(known))}. If it comes from "
            "another package, install that package, or name its module in CROWDKIT_PLUGINS."
        )
    return known[name]


def name_of(cls: Any) -> str | None:
    """The name of exactly this class. A subclass does not inherit its base's name."""
    return next((name for name, registered in _classes[cls.role].items() if registered is cls), None)
