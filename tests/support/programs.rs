//! Random programs, as text. Many don't type, which is a case too.

use mapfuse::{DType, Function};

use super::random::Random;

pub const REALS: [DType; 13] = {
    use DType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64]
};

/// Any dtype, but mostly a real one, since few programs have a meaning for the others.
pub fn random_dtype(random: &mut Random) -> DType {
    match random.below(16) {
        14 => random.pick(&[DType::C64, DType::C128]),
        15 => random.pick(&DType::ALL[REALS.len() + 2..]),
        _ => random.pick(&REALS),
    }
}

const LITERALS: [&str; 16] =
    ["0", "1", "2", "3", "7", "10", "100", "(-1)", "(-3)", "0.5", "0.1", "(-0.0)", "2.0", "1e10", "inf", "True"];
const COMBINERS: [&str; 3] = ["maximum(a, b)", "a | b", "where(a < b, a, b)"];

pub struct Programs {
    pub functions: Vec<Function>,
    pub inputs: usize,
    pub with_reductions: bool,
    /// Whether there are subscripts and lookups, which often don't broadcast or are out of range.
    pub with_indexing: bool,
    /// Whether there are scans, windows and joins.
    pub with_series: bool,
    /// Whether there are reductions by keys, histograms, filters and lookups of rows.
    pub with_groups: bool,
    pub with_iteration: bool,
}

impl Programs {
    pub fn new(inputs: usize, with_reductions: bool) -> Self {
        // These two show the sign of a NaN, which the language leaves free.
        let is_determined = |function: &Function| !["signbit", "copysign", "size"].contains(&function.names[0]);
        Self {
            functions: mapfuse::functions().into_iter().filter(is_determined).collect(),
            inputs,
            with_reductions,
            with_indexing: false,
            with_series: false,
            with_groups: false,
            with_iteration: false,
        }
    }

    /// A few statements, which share values, and one to three outputs.
    pub fn text(&self, random: &mut Random) -> String {
        let statements = random.below(3);
        let mut text = String::from(if self.with_indexing { "flip = lambda a: a[None][..., ::-1][0]\n" } else { "" });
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
            _ if self.with_indexing && random.below(3) == 2 => {
                let [a, b, c] = [0, 1, 2].map(|position| operand(random, position));
                indexing(random, &a, &b, &c)
            }
            _ if self.with_series && random.below(3) == 2 => {
                let [a, b] = [0, 1].map(|position| operand(random, position));
                series(random, &a, &b)
            }
            _ if self.with_groups && random.below(3) == 2 => {
                let [a, b, c] = [0, 1, 2].map(|position| operand(random, position));
                groups(random, &a, &b, &c)
            }
            _ if self.with_iteration && random.below(3) == 2 => {
                let [a, b] = [0, 1].map(|position| operand(random, position));
                let step = Self { functions: self.functions.clone(), ..Self::new(2, false) }.expression(random, 2, 0);
                iteration(random, &a, &b, &step)
            }
            1..=3 => {
                let (left, right) = (operand(random, 0), operand(random, 1));
                format!("({left} {} {right})", random.pick(&["+", "-", "*", "/", "<", "==", "//", "%"]))
            }
            4 => format!("({1}).astype('{0}')", random_dtype(random), operand(random, 0)),
            5 => format!("where({} > 0, {}, {})", operand(random, 2), operand(random, 0), operand(random, 1)),
            9.. if self.with_reductions => self.reduction(random, depth, known),
            _ => match self.function(random, false) {
                function if function.names[0] == "round" => {
                    format!("round({}, {})", operand(random, 0), random.below(3))
                }
                // A result's flags are an output that no text spells, so a gap is filled at once.
                function if function.names[0] == "nullif" => {
                    format!("coalesce(nullif({}, {}), {})", operand(random, 0), operand(random, 1), operand(random, 2))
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

/// A subscript or a lookup on some of three values.
fn indexing(random: &mut Random, a: &str, b: &str, c: &str) -> String {
    const PICKS: [&str; 14] =
        ["::-1", ":", "1:", ":-1", "0", "-1", "None", "...", "::2", "1:2", "2::-3", "size(_1) // 2:", "_4", ":_4"];
    const TABLES: [&str; 4] = ["[1, 5, 7]", "f32([-2.5, 0, 0, 3, inf, nan])", "u8([9])", "[True, False]"];
    let table = |random: &mut Random, values: &str| match random.below(3) {
        0 => random.pick(&TABLES).into(),
        1 => format!("({values})"),
        _ => format!("({values})[-1]"),
    };
    match random.below(12) {
        0 => format!("flip({a})"),
        1 | 2 => format!("({a})[{}]", random.pick(&PICKS)),
        3 => format!("({a})[{}, {}]", random.pick(&PICKS), random.pick(&PICKS)),
        4 => format!("({a}).T{}", random.pick(&["", ".T"])),
        5 => format!("diff({a}, {}, axis={})", random.below(3), random.pick(&[-1, 0])),
        6 => format!("{}[{}({b}) % 3]", table(random, a), random.pick(&["i8", "u16", "i32", "i64", "u64"])),
        7 => {
            let (index, mode) = (random.pick(&["u8", "i16", "u32", "i64"]), random.pick(&["clip", "wrap", "raise"]));
            format!("take({}, {index}({b}), mode='{mode}')", table(random, a))
        }
        8 => format!("isin({a}, {})", table(random, b)),
        9 => format!("searchsorted({}, {a}, side='{}')", table(random, b), random.pick(&["left", "right"])),
        10 => {
            format!("{}({a}, [-1, 0.5, 2]{})", random.pick(&["digitize", "interp"]), random.pick(&["", ", [3, 1, 4]"]))
        }
        _ => format!("select([{b} > 0, {c} < 1], [{a}, {b}], {c})"),
    }
}

/// A scan, a window or a join on one or two values.
fn series(random: &mut Random, a: &str, b: &str) -> String {
    const STEPS: [&str; 7] = [
        "lambda s, v: s + v",
        "lambda s, v: where(v > s, v, s - 1), initial=0",
        "lambda s, v: s*0.5 + v*_4, initial=1",
        "lambda s, v: log(abs(s) + v), initial=1.0",
        "lambda s, v: s // v + [3, 1, 4][i8(v > 0)]",
        "lambda s, v: i8(s + (v > 0))",
        "lambda s, v: v",
    ];
    let axis = random.pick(&["-1", "0"]);
    let length = random.pick(&["2", "1", "3", "5", "7", "40", "_4"]);
    match random.below(14) {
        0 => {
            let name = random.pick(&["cumsum", "cumprod", "nancumsum", "nancumprod"]);
            format!("{name}({a}, axis={})", random.pick(&[axis, axis, "None"]))
        }
        1 => format!("{}.accumulate({a}, axis={axis})", random.pick(&["maximum", "subtract", "hypot", "logical_xor"])),
        2 | 3 => format!("scan({a}, {}, axis={axis})", random.pick(&STEPS)),
        4 => {
            let step = "lambda n, s, u, v: (n + (u > 0), where(n % 2 == 0, s + v, u))";
            format!("scan(({a}, {b}), {step}, initial=(0, 0), axis={axis})[{}]", random.below(2))
        }
        5 => format!("{}, axis={axis})", random.pick(&[format!("ffill({a}"), format!("ewm_mean({a}, 0.25")])),
        6..=8 => {
            let name = random.pick(&["sum", "mean", "min", "max", "var", "std"]);
            format!("move_{name}({a}, {length}, {}axis={axis})", random.pick(&["", "min_count=1, "]))
        }
        9 => format!("shift({a}, {}{length}, axis={axis})", random.pick(&["", "-"])),
        10 => format!("roll({a}, {}{length}, axis={})", random.pick(&["", "-"]), random.pick(&[axis, axis, "None"])),
        11 => {
            let mode = random.pick(&["constant", "edge", "wrap", "reflect", "symmetric"]);
            let width = random.pick(&["2", "0", "7", "_4 % 5"]);
            format!("pad({a}, ({width}, 1), mode='{mode}'){}", random.pick(&["", "[..., 2:-1]"]))
        }
        12 => format!("concatenate([{a}, {b}], axis={axis}){}", random.pick(&["", "[..., ::2]"])),
        _ => format!("stack([{a}, {b}], axis={axis})"),
    }
}

/// An iteration on one or two values. `step` is any element-wise text over `_1` and `_2`.
fn iteration(random: &mut Random, a: &str, b: &str, step: &str) -> String {
    const STEPS: [&str; 6] = ["u + 1", "u*0.5 + _2", "log(u)", "_2 // u", "[3, 0, 9][u8(u) % 4]", "~u"];
    const TESTS: [&str; 7] = [
        "None",
        "lambda u: u > _2",
        "lambda u: ~(u > 0)",
        "lambda u: u",
        "lambda u: _2 > 0",
        "lambda u: True",
        "lambda u: 6 // u == 3",
    ];
    let steps = random.pick(&["3", "0", "1", "9", "_4 % 7"]);
    let with_operands = |text: &str| text.replace("_1", "u").replace("_2", &format!("({b})"));
    if random.below(4) == 3 {
        let (step, test) = (with_operands(step), with_operands(random.pick(&["n > _2", "u != u", "is_odd & (u < 1)"])));
        let state = format!("({a}, u8(0), False), lambda u, n, is_odd: ({step}, n + 1, ~is_odd)");
        return format!("iterate({state}, {steps}, lambda u, n, is_odd: {test})[{}]", random.below(3));
    }
    let step = if random.below(2) == 0 { random.pick(&STEPS) } else { step };
    format!("iterate({a}, lambda u: {}, {steps}, {})", with_operands(step), with_operands(random.pick(&TESTS)))
}

/// A reduction by keys, a histogram, a filter or a lookup of rows, on some of three values.
fn groups(random: &mut Random, a: &str, b: &str, c: &str) -> String {
    const FOLDS: [&str; 14] = [
        "sum",
        "mean",
        "max",
        "nanmin",
        "prod",
        "var",
        "nanstd",
        "any",
        "all",
        "count_nonzero",
        "reduce_and",
        "ptp",
        "min",
        "nanmean",
    ];
    let name = random.pick(&FOLDS);
    let keys = format!("{}({b}) % {}", random.pick(&["u8", "i32", "i64", "u64"]), random.pick(&[3, 1, 7]));
    let count = random.pick(&["", ", groups=7", ", groups=2", ", groups=_4"]);
    let picked = if random.below(3) == 2 { format!(", where={c} > 0") } else { String::new() };
    // A mask doesn't broadcast.
    let (whole, mask) = (format!("where({b} > 0, {a}, {a})"), format!("({b} > 0) | ({a} != {a})"));
    match random.below(12) {
        0..=2 => format!("{name}({a}, by={keys}{count}{picked})"),
        3 => format!("{name}({a}, by={keys}{count}{picked}, axis={})", random.pick(&[0, -1])),
        4 => format!("{name}({a}, by=arange(size({a}, axis=0)) % 3, axis=0{count})"),
        5 => format!("bincount({keys}{})", random.pick(&[String::new(), format!(", {a}, 4")])),
        6 => {
            let bins = random.pick(&["4, (-3, 5)", "_4", "[-1, 0.5, 2, 9]", "3, density=True"]);
            format!("histogram({a}, {bins})[{}]", random.pick(&[0, 0, 1]))
        }
        7 => format!("histogram2d({a}, {b}, (2, 3), [(-9, 9), (0, 4)], weights={c})[0]"),
        8 | 9 => format!("{whole}[{mask}]"),
        10 => format!("{name}({whole}[{mask}] * 2{})", random.pick(&["", ", axis=0"])),
        _ => format!("({a})[{}]", random.pick(&[keys.clone(), format!("{keys}, i8({c} > 0)"), format!("..., {keys}")])),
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
