"""Checks annotations on every call."""

import jaxtyping
from beartype import BeartypeConf, beartype

# As for mypy, an int will do where a float is asked for.
check = beartype(conf=BeartypeConf(is_pep484_tower=True))


def leave_plain_closures_to_mypy():
    """A closure's checker is built anew each time that it is defined, which slows inner loops."""
    jaxtyped = jaxtyping.jaxtyped

    def unless_plain_closure(function=None, **options):
        if function is None:
            return lambda function: unless_plain_closure(function, **options)
        is_closure = "<locals>" in getattr(function, "__qualname__", "")
        if is_closure and "jaxtyping" not in repr(getattr(function, "__annotations__", "")):
            return function
        return jaxtyped(function, **options)

    jaxtyping.jaxtyped = unless_plain_closure
