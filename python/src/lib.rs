//! The native half of the Python package: arrays, columns and numbers in, arrays and columns out. Python unwraps
//! each container, and wraps the results.

mod arrays;
mod call;
mod capsules;
mod containers;
mod detached;
mod errors;
mod function;
mod jit;
mod kept;
mod locked;
mod lookup;
mod operands;
mod parsed;
mod program;
mod python_half;
mod steps;

use pyo3::prelude::*;

/// Sets the most threads that a call uses, and returns the old count.
#[pyfunction]
fn set_num_threads(nthreads: i64) -> PyResult<usize> {
    match usize::try_from(nthreads) {
        Ok(threads @ 1..) => Ok(mapfuse::set_num_threads(threads)),
        _ => Err(errors::raise("Error", format!("`nthreads` must be at least 1, not {nthreads}"))),
    }
}

/// The most threads that a call uses. It starts as `MAPFUSE_NUM_THREADS`, or the count of usable CPUs, up to
/// `OMP_NUM_THREADS`.
#[pyfunction]
fn get_num_threads() -> usize {
    mapfuse::num_threads()
}

// The cache of programs, and all of `jit`, rely on the interpreter's lock.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    arrays::prepare(module.py())?;
    program::out_keyword(module.py());
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<program::Program>()?;
    module.add_class::<function::Positional>()?;
    module.add_function(wrap_pyfunction!(function::as_function, module)?)?;
    module.add_class::<capsules::ArrowColumn>()?;
    module.add_class::<capsules::ArrowField>()?;
    module.add_function(wrap_pyfunction!(capsules::read_table, module)?)?;
    module.add_function(wrap_pyfunction!(containers::run, module)?)?;
    module.add_function(wrap_pyfunction!(containers::run_into, module)?)?;
    module.add_function(wrap_pyfunction!(containers::describe, module)?)?;
    module.add_function(wrap_pyfunction!(containers::explain, module)?)?;
    module.add_function(wrap_pyfunction!(steps::steps, module)?)?;
    module.add_function(wrap_pyfunction!(steps::spelled_out, module)?)?;
    module.add_function(wrap_pyfunction!(steps::on_plain_axes, module)?)?;
    module.add_function(wrap_pyfunction!(steps::as_column, module)?)?;
    module.add_function(wrap_pyfunction!(steps::each_output, module)?)?;
    module.add_function(wrap_pyfunction!(steps::outer_map, module)?)?;
    jit::register(module)?;
    module.add_function(wrap_pyfunction!(set_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(get_num_threads, module)?)
}
