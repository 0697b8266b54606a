"""The one exception that movejax raises on purpose."""


class InputError(ValueError):
    """A mistake in the data or the call. The message names the cause and the remedy."""
