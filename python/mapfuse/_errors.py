"""Refusals. Each is a `mapfuse.Error`, and also what code written for NumPy or numexpr would catch."""


class Error(ValueError):
    """mapfuse refused a program or its arguments. Nothing was written."""

    __module__ = "mapfuse"


class ProgramSyntaxError(Error, SyntaxError):
    def __init__(self, message: str) -> None:
        SyntaxError.__init__(self, message)


class UnknownNameError(Error, KeyError):
    def __str__(self) -> str:
        # A KeyError would quote its message.
        return str(self.args[0])


class DTypeError(Error, TypeError):
    pass


class OutOfMemoryError(Error, MemoryError):
    pass
