from typing import Any, final

from ._typing import Casting, Fusion, Namespace, Order, Out

__version__: str

@final
class Program:
    def __new__(
        cls,
        text: str,
        *,
        fast_math: bool = False,
        fusion: Fusion = "auto",
        vector_bits: int | None = None,
        simplify: bool = True,
        threads: int | None = None,
        functions: str | None = None,
    ) -> Program: ...
    @property
    def text(self) -> str: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def options(self) -> dict[str, Any]: ...
    def __call__(self, mapping: Namespace | None = None, /, *, out: Out = None, **values: Any) -> Any: ...
    def explain(self, mapping: Namespace | None = None, /, **values: Any) -> str: ...
    def _evaluate(
        self,
        first: Namespace,
        second: Namespace | None,
        out: Out,
        order: Order,
        casting: Casting,
        keywords: Namespace | None = None,
    ) -> Any: ...
    def _look_up(
        self, first: Namespace, second: Namespace | None, keywords: Namespace | None = None
    ) -> dict[str, Any]: ...
    def _shapes(self, values: Namespace) -> list[list[int]]: ...
    def _zones(self, naive: list[str], zoned: list[str]) -> list[int | None]: ...
    @staticmethod
    def _like_numexpr(text: str, threads: int) -> Program: ...
    def _split(self) -> list[tuple[list[Program], str | None, list[int] | None, bool, list[str]]]: ...

def get_num_threads() -> int: ...
def set_num_threads(nthreads: int) -> int: ...
