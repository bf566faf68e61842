"""The one error that users are meant to read."""


class InputError(ValueError):
    """Bad input or settings. The message is one line that names the place, the cause and the remedy."""
