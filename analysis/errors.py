"""What can be wrong with a results folder, or with a question put to it."""


class AnalysisError(ValueError):
    """A fault that the user can mend. The message is complete, and needs no traceback."""
