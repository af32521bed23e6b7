"""Constructors' arguments: which ones they take, and which they were given."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Self

from crowdkit.errors import check_choice


class RemembersArguments:
    """`arguments` are those of the outermost constructor, by name and with its defaults filled in."""

    arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        signature = inspect.signature(cls.__init__)
        call = signature.bind_partial(self, *args, **kwargs)
        call.apply_defaults()
        arguments = {}
        for name, parameter in list(signature.parameters.items())[1:]:
            if parameter.kind == parameter.VAR_KEYWORD:
                arguments.update(call.arguments[name])
            elif parameter.kind != parameter.VAR_POSITIONAL and name in call.arguments:
                arguments[name] = call.arguments[name]
        vars(self)["arguments"] = arguments  # a torch module takes no attribute before its `__init__`
        return self


def is_plain(value: Any) -> bool:
    """Whether JSON can hold it, so that a file can store it without storing code."""
    if type(value) is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str)


def check_arguments(function: Callable[..., Any], names: Iterable[str]) -> None:
    """Refuse a setting that the function or class does not take."""
    if (accepted := keywords_of(function)) is not None:
        for name in names:
            check_choice(f"A setting of {function.__name__}", name, accepted)


def keywords_of(function: Callable[..., Any]) -> list[str] | None:
    """The names of its parameters, or None if it takes any. A class's `**kwargs` go to its base class."""
    chain = [function]
    if inspect.isclass(function):
        chain = [vars(base)["__init__"] for base in function.__mro__ if "__init__" in vars(base)]
    names: list[str] = []
    for link in chain:
        parameters = inspect.signature(link).parameters.values()
        names += [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
            return [name for name in dict.fromkeys(names) if name != "self"]
    return None


def those_taken_by(function: Any, offered: dict[str, Any]) -> dict[str, Any]:
    """Of the offered arguments, those that a function or a class has a parameter for."""
    accepted = keywords_of(function)
    return {name: value for name, value in offered.items() if accepted is None or name in accepted}
