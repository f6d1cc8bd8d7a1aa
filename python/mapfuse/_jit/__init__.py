"""`mapfuse.jit`. The native half records steps and runs them; this one says what each of NumPy's calls means.

Each module imports only from those above it.

context      who is calling, and under which `errstate`
formulas     the operators, the ufuncs and the casts as steps, and how NumPy judges a step
ufuncs       ufuncs with `out=` and `where=`
subscripts   lookups, masks and assignments
spelling     a call of any function in the table, as a step
counts       `bincount` and the histograms
creation     `asarray`, `zeros` and their kin
functions    what NumPy dispatches to a stand-in
methods      a stand-in's attributes
containers   stand-ins for Series and DataArrays
uses         how a function's code uses each name
symbols      a Python function as a `lambda` of the language
steps        `iterate` and `scan` with Python functions
scopes       copies of functions that see the calls which NumPy doesn't dispatch
results      real arrays for the stand-ins that outlive a call
report       `explain`
compiled     a function under `jit`
engine       pandas' hook
decorator    `jit` itself
"""

from .decorator import jit
from .steps import iterate, scan

__all__ = ["iterate", "jit", "scan"]
