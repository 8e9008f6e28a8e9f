"""The root of every failure that a user can put right."""


class MlptoolError(Exception):
    """Its message is one line that names the cause and, where there is one, the remedy."""
