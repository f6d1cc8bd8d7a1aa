//! The listings in `codegen-examples/`, which are of code for x86-64.

use mapfuse::{DType, Emit, InputType, Options, Signature};

use crate::snapshots::compare;

/// Each example's file name, program, inputs as the command line takes them, and whether it uses fast maths.
const EXAMPLES: [(&str, &str, &str, bool); 11] = [
    ("01-poplibs-name", "Add(Sub(Add(_1, _2), _1), _2)", "f32:5 f32:5", false),
    ("02-library-kernel", "x * 100", "f32:1000", false),
    ("03-simplified", "(x*1 - 0) / 8 + (f32(2) + 3)", "f32:1000", false),
    ("04-fast-math", "(0.25*x + 0.75)*x - 1.5", "f32:1000", true),
    ("05-predicate", "a*b > 2.5*b", "f64:1000 f64:1000", false),
    ("06-mixed-widths", "where(qa & 3, nan, f32(n) / f32(r))", "u8:1000 u16:1000 u16:1000", false),
    ("07-integer-division", "t // 60", "u32:1000", false),
    ("08-inline-exp", "1 / (1 + exp(-x))", "f32:1000", false),
    ("09-hoisted", "x * (gain / sqrt(v + 1e-5))", "f32:100x256 f32:256 f32:256", false),
    ("10-fused-reduction", "sum(where(x > 0, x*y, 0))", "f32:1000 f32:1000", false),
    ("11-across-rows", "sum(x * w, axis=0)", "f32:512x512 f32:512x1", false),
];

#[test]
fn the_codegen_examples_are_current() {
    for (file, program, inputs, fast_math) in EXAMPLES {
        let parse = |input: &str| {
            let (dtype, shape) = input.split_once(':').unwrap();
            (
                dtype.parse::<DType>().unwrap(),
                shape.split('x').map(|length| length.parse::<usize>().unwrap()).collect::<Vec<_>>(),
            )
        };
        let (dtypes, shapes): (Vec<DType>, Vec<Vec<usize>>) = inputs.split(' ').map(parse).unzip();
        let signature =
            Signature::new(dtypes.iter().zip(&shapes).map(|(&dtype, shape)| InputType::array(dtype, shape)));
        let options = Options::default().fast_math(fast_math);
        let [plan, widest] = ["x86-64-v3", "x86-64-v4"].map(|target| {
            let plan = mapfuse::explain(&program.parse().unwrap(), &signature, &options).unwrap();
            mapfuse::internal::for_target(plan.with_shapes(&shapes).unwrap(), target).unwrap()
        });
        let mut text =
            format!("$ mapfuse explain '{program}' {inputs}{}\n", if fast_math { " --fast-math" } else { "" });
        for (heading, plan, form) in [
            ("", &plan, Emit::Report),
            ("\n$ … --emit asm --vector-bits 256\n", &plan, Emit::Asm),
            ("\n$ … --emit asm --vector-bits 512\n", &widest, Emit::Asm),
            ("\n$ … --emit clif --vector-bits 256\n", &plan, Emit::Clif),
        ] {
            text += heading;
            text.extend(
                plan.emit(form)
                    .unwrap()
                    .lines()
                    .map(|line| line.split_whitespace().next().map_or("\n".into(), |_| squeezed(line, form))),
            );
        }
        compare(&format!("codegen-examples/{file}.txt"), &text);
        if file == "09-hoisted" {
            compare("codegen-examples/09-hoisted.dot", &plan.emit(Emit::Dot).unwrap());
        }
    }
}

/// Cranelift pads its listing to a wide column.
fn squeezed(line: &str, form: Emit) -> String {
    let indent = if line.starts_with([' ', '@']) { "    " } else { "" };
    if form == Emit::Clif {
        format!("{indent}{}\n", line.split_whitespace().collect::<Vec<_>>().join(" "))
    } else {
        format!("{line}\n")
    }
}
