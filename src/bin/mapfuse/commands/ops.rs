//! `mapfuse ops`. Its output is also docs/ops.md.

use std::io::Write;

use crate::failure::Outcome;

pub fn run(out: &mut dyn Write) -> Outcome {
    let (reductions, others): (Vec<_>, Vec<_>) =
        mapfuse::functions().into_iter().partition(|function| function.is_reduction);
    let (maps, on_lists): (Vec<_>, Vec<_>) = others.into_iter().partition(|function| function.is_element_wise);
    writeln!(
        out,
        "# Functions\n\nThis is the output of `mapfuse ops`. ULP is the bound on the error for f32 and f64. An element-wise function without \
        one is exact, unless [accuracy.md](accuracy.md#composed-functions) lists it."
    )?;
    for (title, functions) in [("Element-wise", maps), ("On lists and tables", on_lists), ("Reductions", reductions)] {
        writeln!(out, "\n## {title}\n\n| Function | Also | ULP | Result |\n|---|---|---|---|")?;
        for function in functions {
            let others: Vec<_> = function
                .operator
                .iter()
                .chain(&function.names[1..])
                .map(|name| format!("`{}`", name.replace('|', "\\|")))
                .collect();
            let ulps = if function.ulps == 0 { String::new() } else { function.ulps.to_string() };
            writeln!(
                out,
                "| `{}({})` | {} | {ulps} | {} |",
                function.names[0],
                function.parameters.join(", "),
                others.join(" "),
                function.doc
            )?;
        }
    }
    Ok(())
}
