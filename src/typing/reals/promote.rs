//! NumPy 2's promotion (NEP 50), with bf16 added.

use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Typing};
use crate::graph::Type;

/// The smallest float type that holds every value of `dtype`, or f64 if none does.
pub(in crate::typing) fn to_float(dtype: DType) -> DType {
    match dtype.size() {
        _ if dtype.is_float() => dtype,
        1 => DType::F16,
        2 => DType::F32,
        _ => DType::F64,
    }
}

fn pair(a: DType, b: DType) -> DType {
    let (small, large) = if (a.kind(), a.size()) <= (b.kind(), b.size()) { (a, b) } else { (b, a) };
    match (small.kind(), large.kind()) {
        _ if a == b => a,
        (Kind::Bool, _) => large,
        (Kind::Int, Kind::Float) if small.size() < large.size() => large,
        (Kind::Int, Kind::Float) => to_float(small),
        (Kind::Float, _) if large.is_half() => DType::F32,
        (Kind::Float, _) => large,
        _ if small.is_signed() == large.is_signed() || large.is_signed() && small.size() < large.size() => large,
        _ => match large.size() {
            1 => DType::I16,
            2 => DType::I32,
            4 => DType::I64,
            _ => DType::F64,
        },
    }
}

/// The type that all of `types`, which are numbers, are brought to.
pub(in crate::typing) fn common(types: &[Type]) -> DType {
    if types.iter().any(|ty| ty.dtype().is_complex()) {
        let part = |ty: &Type| match *ty {
            Type::Strong(dtype) => Type::Strong(dtype.part()),
            Type::Weak(kind) => Type::Weak(kind.min(Kind::Float)),
        };
        return common(&types.iter().map(part).collect::<Vec<_>>()).to_complex();
    }
    let strong = || types.iter().filter(|ty| !ty.is_weak()).map(|ty| ty.dtype());
    // Starting from a float keeps `i8`, `u8` and `f16` at f16, in whatever order they come.
    let joined = strong().find(|dtype| dtype.is_float()).into_iter().chain(strong()).fold(DType::Bool, pair);
    let weak = types.iter().filter(|ty| ty.is_weak()).map(|ty| ty.dtype()).max_by_key(|dtype| dtype.kind());
    weak.filter(|weak| weak.kind() > joined.kind()).unwrap_or(joined)
}

/// The type that `op` computes in, given its operands other than a condition.
pub(in crate::typing) fn operands(op: Builtin, types: &[Type]) -> Result<DType> {
    let dtype = common(types);
    let symbol = op.symbol();
    Ok(match op.row().typing {
        Typing::Logic => DType::Bool,
        Typing::NoBool if dtype == DType::Bool => {
            let help =
                if op == Builtin::Sub { "use `^`, or cast to an integer" } else { "use `~`, or cast to an integer" };
            return Err(error!(Type, "`{symbol}` doesn't take bools").with_help(help));
        }
        Typing::Bits | Typing::Integer | Typing::Count if dtype.is_float() => {
            let floats = types.iter().any(|ty| ty.dtype().is_float());
            let help = match op {
                _ if !floats => "u64 and a signed type have no common integer type; cast one of them",
                Builtin::BitwiseXor => "for a power, write `**`",
                Builtin::BitwiseAnd | Builtin::BitwiseOr => "put comparisons in brackets, or cast to an integer",
                _ => "cast to an integer first",
            };
            return Err(error!(Type, "`{symbol}` takes integers, not {dtype}").with_help(help));
        }
        Typing::Number | Typing::Integer | Typing::Count if dtype == DType::Bool => DType::I8,
        Typing::Quotient if !dtype.is_float() => DType::F64,
        Typing::Float | Typing::FloatPredicate if !dtype.is_float() => {
            // NumPy takes the first float loop that every operand fits; a weak one counts as the common type.
            let sizes = types.iter().filter(|ty| !ty.is_weak()).map(|ty| ty.dtype());
            let lone_bools = sizes.clone().all(|strong| strong == DType::Bool);
            to_float(if lone_bools { dtype } else { sizes.max_by_key(|dtype| dtype.size()).unwrap_or(dtype) })
        }
        _ => dtype,
    })
}

/// The kind of number that `op` gives. Arithmetic takes bools as integers, as Python does.
pub(in crate::typing) fn weak_result(op: Builtin, types: &[Type]) -> Result<Kind> {
    let values = &types[..op.promoted()];
    let common = common(values).kind();
    Ok(match op.row().typing {
        _ if op.gives_bool() => Kind::Bool,
        Typing::Float | Typing::Quotient => Kind::Float,
        Typing::Choice => common,
        Typing::Bits => operands(op, values)?.kind(),
        Typing::Integer | Typing::Count => operands(op, values).map(|_| Kind::Int)?,
        _ => common.max(Kind::Int),
    })
}
