"""The programs of benches/workloads.toml, with their data."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROW = 256


@dataclass
class Workload:
    name: str
    kind: str
    program: str
    inputs: dict[str, str | float]
    in_place: list[str]
    loop: str = ""

    @property
    def reduction(self) -> str:
        return self.program.partition("(")[0] if self.kind == "reduction" else ""

    def values(self, elements: int) -> dict[str, Any]:
        rng, values = np.random.default_rng(0), dict[str, Any](self.inputs)
        for name, spec in self.inputs.items():
            if isinstance(spec, str):
                dtype, low, high, layout, *_ = *spec.split(), ""
                shape = {"row": (ROW,), "column": (elements // ROW, 1), "": (elements // ROW, ROW)}[layout]
                drawn: Any = rng.uniform(float(low), float(high), shape)
                if dtype[0] == "c":
                    drawn = drawn + 1j * rng.uniform(float(low), float(high), shape)
                values[name] = drawn.astype(f"{dtype[0]}{int(dtype[1:]) // 8}")
        return values

    def shape(self, values: dict[str, Any]) -> tuple[int, ...]:
        return np.broadcast_shapes(*map(np.shape, values.values()))


def load() -> list[Workload]:
    table = tomllib.loads((Path(__file__).parents[2] / "benches/workloads.toml").read_text())
    return [
        Workload(name, e["class"], e["program"], e["inputs"], e.get("in_place", []), e.get("loop", ""))
        for name, e in table.items()
    ]
