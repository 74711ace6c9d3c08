"""The error for anything a user can put right."""


class InputError(ValueError):
    """A bad file or setting. The message is one line that names it and the cause."""
