//! Random programs, as text. Many don't type, and the caller tries again.

use mapfuse::{DType, Function};

use super::random::Random;

const LITERALS: [&str; 16] =
    ["0", "1", "2", "3", "7", "10", "100", "(-1)", "(-3)", "0.5", "0.1", "(-0.0)", "2.0", "1e10", "inf", "True"];
const COMBINERS: [&str; 3] = ["maximum(a, b)", "a | b", "where(a < b, a, b)"];

pub struct Programs {
    functions: Vec<Function>,
    pub inputs: usize,
    pub with_reductions: bool,
}

impl Programs {
    pub fn new(inputs: usize, with_reductions: bool) -> Self {
        // These two show the sign of a NaN, which the language leaves free.
        let is_determined = |function: &Function| !["signbit", "copysign", "size"].contains(&function.names[0]);
        Self { functions: mapfuse::functions().into_iter().filter(is_determined).collect(), inputs, with_reductions }
    }

    /// A few statements, which share values, and one to three outputs.
    pub fn text(&self, random: &mut Random) -> String {
        let statements = random.below(3);
        let lines: String =
            (0..statements).map(|known| format!("t{known} = {}\n", self.expression(random, 2, known))).collect();
        lines
            + &(0..random.pick(&[1, 1, 2, 3]))
                .map(|_| self.expression(random, 3, statements))
                .collect::<Vec<_>>()
                .join(", ")
    }

    pub fn expression(&self, random: &mut Random, depth: usize, known: usize) -> String {
        let choice = random.below(12);
        if depth == 0 || choice == 0 {
            return match random.below(6) {
                0 => random.pick(&LITERALS).into(),
                1 | 2 if known > 0 => format!("t{}", random.below(known)),
                _ => format!("_{}", 1 + random.below(self.inputs)),
            };
        }
        let [a, b, c] = [1, 1 + random.below(2), 1 + random.below(3)]
            .map(|less| self.expression(random, depth.saturating_sub(less), known));
        let is_reduction = self.with_reductions && choice < 4;
        let function = random
            .pick(&self.functions.iter().filter(|function| function.is_reduction == is_reduction).collect::<Vec<_>>());
        match (choice, function.names[0]) {
            _ if is_reduction => reduction(random, function, &a, &b),
            (4, _) => format!("{}({a})", random.pick(DType::ALL)),
            (5..=7, _) => format!("({a} {} {b})", random.pick(&["+", "-", "*", "/", "<", "==", "//", "%"])),
            (8, _) => format!("where({c} > 0, {a}, {b})"),
            (_, "round") => format!("round({a}, {})", random.below(3)),
            _ => format!("{}({})", random.pick(&function.names), [a, b, c][..function.parameters.len()].join(", ")),
        }
    }
}

fn reduction(random: &mut Random, function: &Function, values: &str, mask: &str) -> String {
    // A combiner must be associative and commutative, which it wouldn't be on NaNs.
    let is_custom = function.names[0] == "reduce";
    let mut arguments = vec![if is_custom {
        format!("i32({values}), lambda a, b: {}", random.pick(&COMBINERS))
    } else {
        values.into()
    }];
    let axis = format!("axis={}", random.pick(&["0", "-1", "1", "(0, -1)", "()"]));
    for (name, text, odds) in [
        ("axis", axis, 2),
        ("keepdims", "keepdims=True".into(), 2),
        ("where", format!("where={mask} > 0"), 4),
        ("initial", "initial=1".into(), 3),
    ] {
        arguments.extend((function.parameters.contains(&name) && random.below(odds) == 0).then_some(text));
    }
    format!("{}({})", function.names[0], arguments.join(", "))
}
