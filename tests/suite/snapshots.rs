//! Files in the repository that the compiler writes. `MAPFUSE_BLESS=1 cargo test --test suite` rewrites them.

use std::path::Path;

use mapfuse::{DType, Emit, InputType, Options, Signature};

use crate::agreement::random_array;
use crate::random::Random;

#[track_caller]
pub fn compare(path: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("MAPFUSE_BLESS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        stored.replace('\r', "") == text,
        "{} is stale; `MAPFUSE_BLESS=1 cargo test --test suite` rewrites it",
        path.display()
    );
}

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

// The calling convention shows in the code.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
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

/// Every CPU must give the same bits. A change of algorithm changes them, and then the full sweep is due again.
#[test]
fn the_maths_gives_the_recorded_bits() {
    let mut text = String::new();
    for function in mapfuse::functions().iter().filter(|function| function.ulps > 0) {
        let call = format!("{}({})", function.names[0], ["a", "a, b"][function.parameters.len() - 1]);
        let hash = |dtype| {
            let mut random = Random::new(11);
            let arrays = [0; 8].map(|_| random_array(&mut random, dtype, &[500]));
            let results = arrays.chunks(2).flat_map(|pair| {
                crate::evaluate(&format!("a = a/8; {call}"), pair).unwrap().scalars().collect::<Vec<_>>()
            });
            results
                .filter(|value| !value.to_f64().is_nan())
                .fold(0_u64, |hash, value| (hash ^ value.to_bits()).wrapping_mul(0x100_0000_01B3).rotate_left(5))
        };
        text += &format!("{:016x} {:016x} {call}\n", hash(DType::F32), hash(DType::F64));
    }
    compare("tests/math-bits.txt", &text);
}
