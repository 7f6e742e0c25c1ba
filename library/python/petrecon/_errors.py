"""The program's two kinds of failure."""


class Error(RuntimeError):
    """The machine let us down, or the work was stopped: the program's exit status 1."""

    __module__ = "petrecon"


class InputError(Error, ValueError):
    """Settings or data that the user can correct: the program's exit status 2."""

    __module__ = "petrecon"


def error_of_status(status: int, message: str) -> Error:
    # A dict is passed on as one line of text, so the line's number says nothing.
    message = message.replace("<config>:1:", "<config>:")
    if "--force" in message:
        message += " (in Python, force=True)"
    return InputError(message) if status == 2 else Error(message)
