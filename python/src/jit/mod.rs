//! The native half of `mapfuse.jit`. A function runs on *stand-ins* for its arrays, which record its steps on a tape.
//! Steps are joined into one program when a value is needed. docs/architecture.md has the rules that keep it right.
//!
//! Each file imports only from those above it.
//!
//! | File | Job |
//! |---|---|
//! | `raw`, `context` | The fields of NumPy's arrays; who is calling, and under which `errstate` |
//! | `memory` | The bytes that several arrays may share: who reads them, and who else can write them |
//! | `order`, `value`, `trace` | The order of a result's axes; a value that is pending or stored, and the tape of those that are pending |
//! | `compute`, `cuts` | From pending values to a program and its run; when to run without being asked |
//! | `stand_in` | The object that names a value |
//! | `verdicts`, `record`, `writes`, `masks` | Whether a step fuses; putting it on the tape; into a target; under a mask |
//! | `aliases`, `fallback` | Other ways to an argument's memory; calls that get real arrays |
//! | `formula`, `protocols`, `scopes`, `session` | What Python sees |

mod aliases;
mod compute;
mod context;
mod cuts;
mod fallback;
mod formula;
mod masks;
mod memory;
mod order;
mod protocols;
mod raw;
mod record;
mod scopes;
mod session;
mod stand_in;
mod trace;
mod value;
mod verdicts;
mod writes;

use pyo3::prelude::*;
use pyo3::types::PyFrozenSet;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("LIBRARIES", PyFrozenSet::new(module.py(), context::LIBRARIES)?)?;
    module.add("STRICT_LIBRARIES", PyFrozenSet::new(module.py(), context::STRICT_LIBRARIES)?)?;
    module.add("Unfused", module.py().get_type::<verdicts::Unfused>())?;
    module.add_class::<fallback::Effect>()?;
    module.add_class::<formula::Formula>()?;
    module.add_class::<formula::Watched>()?;
    module.add_class::<scopes::GlobalFinder>()?;
    module.add_class::<scopes::ModuleStandIn>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<stand_in::ArrayStandIn>()?;
    module.add_class::<stand_in::ContainerStandIn>()?;
    module.add_class::<stand_in::Symbolic>()?;
    module.add_class::<stand_in::StandIn>()?;
    module.add_function(wrap_pyfunction!(aliases::look_into, module)?)?;
    module.add_function(wrap_pyfunction!(fallback::exposed, module)?)?;
    module.add_function(wrap_pyfunction!(fallback::in_numpy, module)?)?;
    module.add_function(wrap_pyfunction!(formula::argument_kinds, module)?)?;
    module.add_function(wrap_pyfunction!(formula::function_names, module)?)?;
    module.add_function(wrap_pyfunction!(masks::picked, module)?)?;
    module.add_function(wrap_pyfunction!(masks::unpicked, module)?)?;
    module.add_function(wrap_pyfunction!(record::filled, module)?)?;
    module.add_function(wrap_pyfunction!(stand_in::is_in_c_order, module)?)?;
    module.add_function(wrap_pyfunction!(stand_in::is_pending, module)?)
}
