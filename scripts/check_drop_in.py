"""Runs numexpr's own tests, and pandas' tests of `eval` and `query`, with the drop-in in numexpr's place.

Both come from the installed packages. A test that is expected to fail is listed here with its reason.
"""

import importlib.util
import re
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import mapfuse.numexpr
import pytest

# Patterns for the tests' ids, by the reason why the drop-in doesn't pass them.
EXPECTED_FAILURES = {
    "uses numexpr's internals": [
        r"test_numexpr2?::test_(r0_reuse|rational_expr|reductions|simple)",
        r"test_evaluate::test_(all_scalar|broadcasting|disassemble|ex_uses_vml|run|constant_dedup|f32_const|nan_const)",
        r"test_threading_config::test_(numexpr_|omp_|vml_)",
    ],
    "needs strings": [r"test_str_contains", r"test_strings::", r"test_evaluate::test_sanitize"],
    "demands the last bit of the C library's complex sine": [r"test_result_types\[numexpr.*complex"],
    "demands a refusal": [r"::test_axis$", r"::test_boolean_operator$"],
    "demands numexpr's wording of a refusal": [r"test_(frame|series)_(invert|negate)\[", r"test_scalar_unary"],
    "demands an int32 constant": [r"::test_small_int$"],
}


class ExpectFailures:
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for reason, patterns in EXPECTED_FAILURES.items():
            for item in items:
                if any(re.search(pattern, item.nodeid) for pattern in patterns):
                    item.add_marker(pytest.mark.xfail(reason=reason, strict=False))


def copy_numexprs_tests(folder: Path) -> Path:
    """In their own package, they would import numexpr itself."""
    spec = importlib.util.find_spec("numexpr")
    if spec is None or spec.origin is None:
        sys.exit("numexpr isn't installed")
    return Path(shutil.copy(Path(spec.origin).parent / "tests/test_numexpr.py", folder))


def let_internals_be_imported() -> None:
    """The tests import these at their top. Those that use one then fail."""
    vars(sys.modules["numexpr"]).update(E=None, NumExpr=None, disassemble=None)
    sys.modules["numexpr.utils"] = mapfuse.numexpr
    sys.modules["numexpr.expressions"] = expressions = ModuleType("numexpr.expressions")
    vars(expressions).update(ConstantNode=None)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        numexprs = copy_numexprs_tests(Path(folder))
        mapfuse.numexpr.install()
        let_internals_be_imported()
        common = ["--quiet", "-p", "no:cacheprovider", "--rootdir", folder, *sys.argv[1:]]
        pandas = [
            "--pyargs",
            "pandas.tests.computation.test_eval",
            "pandas.tests.frame.test_query_eval",
            "-k",
            "numexpr",
        ]
        return max(pytest.main([*common, *tests], [ExpectFailures()]) for tests in ([str(numexprs)], pandas))


if __name__ == "__main__":
    sys.exit(main())
