//! Each builtin on dates and durations, with NumPy's units and its rules for NaT.

use crate::error::{Error, Result, error};
use crate::expr::{Builtin, DType, Kind, NAT, Weak};
use crate::graph::NodeId;
use crate::typing::typer::Typer;

impl Typer {
    /// Applies a builtin to operands of which one is a date or a duration. A condition must be real.
    pub fn apply_time(&mut self, builtin: Builtin, operands: &[NodeId]) -> Result<NodeId> {
        use Builtin::*;
        use Kind::{Bool, Date, Duration, Float, Int};
        let (a, b) = match operands[..builtin.promoted()] {
            [value] => return self.of_one_time(builtin, value),
            [a, b] => (a, b),
            _ => return Err(self.meaningless(builtin, operands)),
        };
        let kinds = [a, b].map(|id| self.ty(id).dtype().kind());
        // An integer counts ticks, of a duration.
        let [first, second] = kinds.map(|kind| if matches!(kind, Bool | Int) { Duration } else { kind });
        let kind = match (builtin, first, second) {
            (Mul, ..) if let [Duration, Bool | Int | Float] = kinds => return self.scale(Mul, a, b),
            (Mul, ..) if let [Bool | Int | Float, Duration] = kinds => return self.scale(Mul, b, a),
            (TrueDivide | FloorDivide, ..) if let [Duration, Int | Float] = kinds => return self.scale(Divide, a, b),
            (TrueDivide | FloorDivide | Mod, ..) if kinds == [Duration; 2] => Duration,
            (Add | Sub, Date, Duration) | (Add, Duration, Date) => Date,
            (Add | Sub, Duration, Duration) | (Sub, Date, Date) => Duration,
            (Equal | NotEqual | Lt | Lte | Gt | Gte | Maximum | Minimum | FMax | FMin | Select, ..)
                if first == second =>
            {
                first
            }
            _ => return Err(self.meaningless(builtin, &[a, b])),
        };
        let unit = self.common_unit(a, b)?;
        let (x, y) = (self.ticks_in(a, unit)?, self.ticks_in(b, unit)?);
        let ticks = match builtin {
            Equal | NotEqual | Lt | Lte | Gt | Gte => return self.compare_ticks(builtin, x, y),
            TrueDivide => {
                let quotient = self.apply(TrueDivide, &[x, y])?;
                return self.unless_nat(quotient, &[x, y]);
            }
            FloorDivide => return self.whole_quotient(x, y),
            Select => self.apply(Select, &[x, y, operands[2]])?,
            Maximum | Minimum | FMax | FMin => {
                let keys = [self.order_key(builtin, x, Sub)?, self.order_key(builtin, y, Sub)?];
                let extreme = self.apply(builtin, &keys)?;
                self.order_key(builtin, extreme, Add)?
            }
            _ => {
                let plain = self.apply(builtin, &[x, y])?;
                let ticks = self.unless_nat(plain, &[x, y])?;
                if builtin == Mod { self.unless_by_zero(ticks, y)? } else { ticks }
            }
        };
        Ok(self.of_ticks(ticks, if kind == Date { DType::datetime(unit) } else { DType::timedelta(unit) }))
    }

    fn of_one_time(&mut self, builtin: Builtin, value: NodeId) -> Result<NodeId> {
        use Builtin::*;
        let (dtype, ticks) = (self.ty(value).dtype(), self.ticks(value)?);
        let result = match (builtin, dtype.kind()) {
            (Copy | Real | NanToNum, _) | (Positive, Kind::Duration) => return Ok(value),
            (IsNaT | IsNaN, _) => return self.is_nat(ticks),
            (IsFinite, _) => return self.is_nat(ticks).and_then(|is_nat| self.apply(Not, &[is_nat])),
            (IsInf, _) => return self.apply(IsInf, &[ticks]),
            // Wrapping leaves NaT as it is.
            (ZerosLike | OnesLike, _) | (Neg | Abs, Kind::Duration) => self.apply(builtin, &[ticks])?,
            _ => return Err(self.meaningless(builtin, &[value])),
        };
        Ok(self.of_ticks(result, dtype))
    }

    /// A duration times a number, or over one. The result is truncated.
    pub(in crate::typing) fn scale(&mut self, op: Builtin, duration: NodeId, number: NodeId) -> Result<NodeId> {
        let is_float = self.ty(number).dtype().is_float();
        let (ticks, number) =
            (self.ticks(duration)?, self.convert(number, if is_float { DType::F64 } else { DType::I64 })?);
        let plain = self.apply(op, &[ticks, number])?;
        let mut scaled = self.ticks(plain)?;
        if op == Builtin::Divide && !is_float {
            scaled = self.unless_by_zero(scaled, number)?;
        }
        let scaled = self.unless_nat(scaled, &[ticks])?;
        Ok(self.of_ticks(scaled, self.ty(duration).dtype()))
    }

    fn unless_by_zero(&mut self, ticks: NodeId, divisor: NodeId) -> Result<NodeId> {
        let nat = self.graph.constant(NAT.into());
        self.apply(Builtin::Select, &[ticks, nat, divisor])
    }

    /// An integer has no NaT, so that gives 0.
    fn whole_quotient(&mut self, x: NodeId, y: NodeId) -> Result<NodeId> {
        let (quotient, zero) = (self.apply(Builtin::FloorDivide, &[x, y])?, self.literal(Weak::Int(0)));
        let are_nat = [self.is_nat(x)?, self.is_nat(y)?];
        let either = self.apply(Builtin::Or, &are_nat)?;
        self.apply(Builtin::Select, &[zero, quotient, either])
    }

    /// NaT is the least integer. So if the side that must be the lesser isn't NaT, the integers' answer stands.
    fn compare_ticks(&mut self, builtin: Builtin, x: NodeId, y: NodeId) -> Result<NodeId> {
        use Builtin::*;
        let tested = match builtin {
            Gt | Gte => y,
            Equal | NotEqual if self.graph.varies(x) != self.graph.varies(y) && self.graph.varies(y).0 == 0 => y,
            _ => x,
        };
        let (holds, is_nat) = (self.apply(builtin, &[x, y])?, self.is_nat(tested)?);
        if builtin == NotEqual {
            return self.apply(Or, &[holds, is_nat]);
        }
        let is_time = self.apply(Not, &[is_nat])?;
        self.apply(And, &[holds, is_time])
    }

    /// NaT wins a minimum and loses a maximum. For the opposite, subtracting 1 wraps it round to the greatest integer.
    /// `step` is `Sub` on the way there, and `Add` on the way back.
    pub(super) fn order_key(&mut self, extreme: Builtin, ticks: NodeId, step: Builtin) -> Result<NodeId> {
        if matches!(extreme, Builtin::Minimum | Builtin::FMax) {
            return Ok(ticks);
        }
        let one = self.literal(Weak::Int(1));
        self.apply(step, &[ticks, one])
    }

    fn meaningless(&self, builtin: Builtin, operands: &[NodeId]) -> Error {
        let kinds: Vec<_> = operands.iter().map(|&id| self.ty(id).dtype().kind()).collect();
        let help = match (builtin, &kinds[..]) {
            (Builtin::Add, [Kind::Date, Kind::Date]) => "add a duration to a date, or subtract two dates",
            _ if builtin.gives_bool() && kinds.contains(&Kind::Date) => {
                "compare a date with one, as in `day >= '1994-01-01'`"
            }
            _ if kinds.contains(&Kind::Date) => "subtract another date first, which gives a duration",
            _ => "a duration over `timedelta64(1, 's')` is a number of seconds",
        };
        let described: Vec<_> = kinds.into_iter().map(Kind::described).collect();
        error!(Type, "`{}` has no meaning for {}", builtin.symbol(), described.join(" and ")).with_help(help)
    }
}
