"""Constructors' arguments: which ones they take, and which they were given."""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self, TypeVar

from crowdkit.errors import InputError, check_choice

Made = TypeVar("Made")


class RemembersArguments:
    """`arguments` are those of the outermost constructor, by name and with its defaults filled in."""

    arguments: dict[str, Any]
    given_keywords: set[str]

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
        # A torch module takes no attribute before its `__init__`.
        vars(self).update(arguments=arguments, given_keywords=set(kwargs))
        return self


def is_plain(value: Any) -> bool:
    """Whether JSON can hold it, so that a file can store it without storing code."""
    if type(value) is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str)


def check_arguments(function: Callable[..., Any], names: Iterable[str]) -> None:
    """Refuse a setting that the function or class does not take. With `**kwargs` it may take any."""
    parameters = inspect.signature(function).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in names:
            check_choice(f"A setting of {function.__name__}", name, parameters)


def from_settings(function: Callable[..., Made], settings: dict[str, Any] | None) -> Made:
    """Call a function or a class with a user's settings, of which there may be none."""
    check_arguments(function, settings or {})
    try:
        return function(**settings or {})
    except TypeError as error:  # a setting is missing, or `**kwargs` has passed a wrong one on
        if not re.search(r"unexpected keyword argument|missing \d+ required", str(error)):
            raise
        raise InputError(f"{function.__name__} cannot be made from its settings: {error}") from error


def those_taken_by(function: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    """Of the offered arguments, those that a function or a class names, and has no value for yet."""
    given = function.keywords if isinstance(function, partial) else {}
    named = _parameter_names(function.func if isinstance(function, partial) else function)
    return {name: value for name, value in offered.items() if name in named and name not in given}


def _parameter_names(function: Callable[..., Any]) -> set[str]:
    """A class with `**kwargs` is taken to pass them to its base class."""
    chain = [function]
    if inspect.isclass(function):
        chain = [vars(base)["__init__"] for base in function.__mro__ if "__init__" in vars(base)]
    names: set[str] = set()
    for link in chain:
        parameters = inspect.signature(link).parameters
        names.update(parameters)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
            break
    return names
