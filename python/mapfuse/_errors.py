"""Refusals. Each is a `mapfuse.Error`, and also what code written for NumPy or numexpr would catch."""


class Error(ValueError):
    """mapfuse refused a program or its arguments. Nothing was written."""

    __module__ = "mapfuse"

    def __str__(self) -> str:
        # A KeyError would quote its message, and a SyntaxError looks for it elsewhere.
        return " ".join(map(str, self.args))


class ProgramSyntaxError(Error, SyntaxError):
    @property
    def msg(self) -> str:  # type: ignore[override]
        return str(self)


class UnknownNameError(Error, KeyError):
    pass


class DTypeError(Error, TypeError):
    pass


class OutOfMemoryError(Error, MemoryError):
    pass


class OutOfRangeError(Error, IndexError):
    pass


class NestedColumnError(Exception):
    """The variable that it names is a table, or a column of arrays. It doesn't leave the package."""
