"""Checks the command line on a 4 GiB file, and on programs at the limits. It takes the binary's path.

It needs NumPy, the mapfuse package, and 9 GiB in TMPDIR, which mustn't be held in memory.
"""

import contextlib
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mapfuse
import numpy as np

BINARY = str(Path(sys.argv[1]).resolve())


def peak_anonymous_mib(*arguments: str) -> float:
    process, peak = subprocess.Popen([BINARY, *arguments]), 0
    while process.poll() is None:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(found[1]) if found else 0)
        time.sleep(0.002)
    assert process.returncode == 0
    return peak / 1024


def limited(limits: dict[int, int], *arguments: str) -> subprocess.CompletedProcess[str]:
    def restrict() -> None:
        for limit, value in limits.items():
            resource.setrlimit(limit, (value, value))

    # The child inherits Python's ignoring of SIGXFSZ, so an oversized file is an error, as on a full disk.
    return subprocess.run(
        [BINARY, *arguments], preexec_fn=restrict, restore_signals=False, capture_output=True, text=True
    )


def large_file() -> None:
    x, block = (
        np.lib.format.open_memmap("x.npy", "w+", "f4", (1 << 30,)),
        np.random.default_rng(0).random(1 << 24, "f4"),
    )
    x.reshape(-1, block.size)[:] = block
    x.flush()
    for program in ("sqrt(x)*2 + 1", "x / sum(x)"):
        peak = peak_anonymous_mib("run", program, "x.npy", "-o", "out.npy")
        print(f"{program}: {peak:.0f} MiB of anonymous memory at most")
        assert peak < 100
        assert mapfuse.evaluate(f"all(out == {program})", {"x": x, "out": np.load("out.npy", mmap_mode="r")})
        Path("out.npy").unlink()

    before = Path("x.npy").stat()
    full = limited({resource.RLIMIT_FSIZE: 1 << 30}, "run", "x + 1", "x.npy", "-o", "x.npy")
    assert full.returncode == 2 and "no room" in full.stderr, full
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run([BINARY, "run", "sin(x)**cos(x)", "x.npy", "-o", "x.npy", "--threads", "1"], timeout=1)
    after = Path("x.npy").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert (np.load("x.npy", mmap_mode="r")[: block.size] == block).all()
    print("out of room, and killed: the old file is untouched")


def limits() -> None:
    programs = {
        "50,000 additions": ("x" + " + x" * 50_000, 0),
        "900 brackets": ("(1 + " * 900 + "x" + ")" * 900, 0),
        "60 doublings": ("x = x + x\n" * 60, 0),
        "300,000 brackets": ("(" * 300_000, 2),
        "2 MiB of text": ("x + " * (1 << 19) + "x", 2),
        "a tower of powers": ("x + 9**9**9**9", 2),
    }
    for name, (text, status) in programs.items():
        Path("program.txt").write_text(text)
        start = time.perf_counter()
        ran = limited({resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_STACK: 2 << 20}, "run", "@program.txt", "1.5,2")
        print(f"{name}: exit {ran.returncode} after {time.perf_counter() - start:.2f} s")
        assert ran.returncode == status and len(ran.stderr) < 2000, ran.stderr[:2000]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        limits()
        large_file()
