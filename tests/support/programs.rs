//! Random programs, as text. Many don't type, which is a case too.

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
        let mut text = String::new();
        for known in 0..statements {
            let is_reduction = self.with_reductions && random.below(3) == 2;
            let value = if is_reduction { self.reduction(random, 2, known) } else { self.expression(random, 2, known) };
            text += &format!("t{known} = {value}\n");
        }
        // A statement's value may be an output itself, more than once, and beside work that it feeds.
        let count = random.pick(&[1, 1, 2, 3]);
        let output = |_| match random.below(3) {
            2 if statements > 0 => format!("t{}", random.below(statements)),
            _ => self.expression(random, 3, statements),
        };
        text + &(0..count).map(output).collect::<Vec<_>>().join(", ")
    }

    pub fn expression(&self, random: &mut Random, depth: usize, known: usize) -> String {
        let choice = random.below(12);
        if depth == 0 || choice == 0 {
            return match random.below(6) {
                5 => random.pick(&LITERALS).into(),
                3 | 4 if known > 0 => format!("t{}", random.below(known)),
                _ => format!("_{}", 1 + random.below(self.inputs)),
            };
        }
        let operand = |random: &mut Random, position: usize| {
            let depth = depth.saturating_sub(1 + random.below(1 + position));
            self.expression(random, depth, known)
        };
        match choice {
            1..=3 => {
                let (left, right) = (operand(random, 0), operand(random, 1));
                format!("({left} {} {right})", random.pick(&["+", "-", "*", "/", "<", "==", "//", "%"]))
            }
            4 => format!("{}({})", random.pick(DType::ALL), operand(random, 0)),
            5 => format!("where({} > 0, {}, {})", operand(random, 2), operand(random, 0), operand(random, 1)),
            9.. if self.with_reductions => self.reduction(random, depth, known),
            _ => match self.function(random, false) {
                function if function.names[0] == "round" => {
                    format!("round({}, {})", operand(random, 0), random.below(3))
                }
                function => {
                    let operands: Vec<_> = (0..function.required).map(|position| operand(random, position)).collect();
                    format!("{}({})", random.pick(&function.names), operands.join(", "))
                }
            },
        }
    }

    fn function(&self, random: &mut Random, is_reduction: bool) -> &Function {
        let fits = |function: &&Function| if is_reduction { function.is_reduction } else { function.is_element_wise };
        random.pick(&self.functions.iter().filter(fits).collect::<Vec<_>>())
    }

    fn reduction(&self, random: &mut Random, depth: usize, known: usize) -> String {
        // A combiner's fold has loops and slots of its own kind, so it is drawn more often than its share.
        let custom = self.functions.iter().find(|function| function.names[0] == "reduce");
        let function = custom.filter(|_| random.below(6) == 5).unwrap_or_else(|| self.function(random, true));
        let values = self.expression(random, depth - 1, known);
        let mask = self.expression(random, depth.saturating_sub(2), known);
        reduction(random, function, &values, &mask)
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
        arguments.extend((function.parameters.contains(&name) && random.below(odds) == odds - 1).then_some(text));
    }
    format!("{}({})", function.names[0], arguments.join(", "))
}
