//! Lookups in tables: `take`, `isin`, `searchsorted`, and `digitize` and `interp`, which are built on those.

use super::formula::Formula;
use super::reductions::{Selection, identity};
use super::typer::Typer;
use crate::error::{Result, error};
use crate::expr::{Builtin, DType, Kind, Op, Pick, Routine, Weak};
use crate::graph::{Action, Check, Fold, Lookup, NodeId, Precondition, Requirement, Type};
use crate::limits;
use crate::shape::Axes;

/// NumPy's steps for `x` on the line from the point `(y, v)` to `(u, w)`, which it takes from either end.
static LINE: Formula = Formula::new(&["
    slope = (w - v) / (u - y)
    near = slope*(x - y) + v
    far = slope*(x - u) + w
    where(x == y, v, where(isnan(near), where(isnan(far) & (v == w), v, far), near))
"]);

impl Typer {
    /// `mode` is `clip` or `wrap`. With any other, an index out of range is an error.
    pub fn take(&mut self, array: NodeId, index: NodeId, mode: Option<&str>) -> Result<NodeId> {
        let array = self.one_dimensional(array, "a table that is indexed by an array")?;
        let index = match self.kind(index) {
            Kind::Bool => self.convert(index, DType::U8)?,
            Kind::Int => self.strong(index)?,
            _ => {
                let dtype = self.ty(index).dtype();
                return Err(error!(Type, "an index must be an integer, not {dtype}").with_help("use `//`, or cast it"));
            }
        };
        let (length, dtype) = (self.length(array)?, self.ty(index).dtype());
        let index = match mode {
            Some("clip") => {
                let (zero, last) = (self.literal(Weak::Int(0)), self.one_less(length)?);
                self.clip(index, Some(zero), Some(last))?
            }
            Some("wrap") => {
                let index = self.convert(index, if dtype.size() < 4 { DType::I32 } else { dtype })?;
                self.apply(Builtin::Mod, &[index, length])?
            }
            _ => {
                for op in [Op::Maximum].into_iter().chain(dtype.is_signed().then_some(Op::Minimum)) {
                    self.check(op, index, Requirement::Within { array, index: self.graph.shape(index) });
                }
                index
            }
        };
        Ok(self.element(array, index))
    }

    pub fn is_in(&mut self, x: NodeId, values: NodeId, invert: Option<NodeId>) -> Result<NodeId> {
        let sides = [self.strong(x)?, self.strong(values)?];
        let [x_type, values_type] = sides.map(|side| self.ty(side).dtype());
        let has_u64 = [x_type, values_type].contains(&DType::U64);
        let mixes_signs = has_u64 && (x_type.is_signed() || values_type.is_signed());
        let [x, values] = match mixes_signs {
            // No dtype holds both. Two values are equal if their bits are, and the top one is clear.
            true => [self.convert(sides[0], DType::I64)?, self.convert(sides[1], DType::I64)?],
            false => self.keys(Routine::IsIn, sides)?,
        };
        let of = self.graph.shape(values);
        self.precondition(Precondition::AtMost(of, limits::SET));
        let set = self.graph.add(Action::Table { of, is_set: true }, &[values], self.ty(values));
        let mut found = self.graph.add(Action::Lookup(Lookup::Member), &[set, x], Type::Strong(DType::Bool));
        if mixes_signs || x_type.is_time() {
            let zero = self.literal(Weak::Int(0));
            let can_equal = match mixes_signs {
                true => self.apply(Builtin::Gte, &[x, zero])?,
                false => self.apply(Builtin::Equal, &[sides[0]; 2])?,
            };
            found = self.apply(Builtin::And, &[found, can_equal])?;
        }
        invert.map_or(Ok(found), |invert| self.apply(Builtin::Xor, &[found, invert]))
    }

    pub fn search_sorted(&mut self, array: NodeId, x: NodeId, is_right: bool) -> Result<NodeId> {
        let sides = [self.one_dimensional(array, "a table that is searched")?, self.strong(x)?];
        let [mut array, mut x] = self.keys(Routine::SearchSorted, sides)?;
        if sides.iter().any(|&side| self.ty(side).dtype().is_time()) {
            // NaT is the least integer, and sorts last.
            let one = self.literal(Weak::Int(1));
            (array, x) = (self.apply(Builtin::Sub, &[array, one])?, self.apply(Builtin::Sub, &[x, one])?);
        }
        let table = self.table(array);
        Ok(self.graph.add(Action::Lookup(Lookup::Search { is_right }), &[table, x], Type::Strong(DType::I64)))
    }

    pub fn digitize(&mut self, x: NodeId, bins: NodeId, right: Option<NodeId>) -> Result<NodeId> {
        let includes_right = match right.map(|right| self.as_literal(right)) {
            Some(None) => return Err(error!(Type, "`right` must be `True` or `False`")),
            given => given.flatten().is_some_and(|right| right.to_f64() != 0.0),
        };
        let bins = self.one_dimensional(bins, "`bins`")?;
        let steps = [self.steps(Builtin::Lt, bins)?, self.steps(Builtin::Gt, bins)?];
        let [falls, rises] = steps.map(|steps| self.of_everything(Op::Or, steps));
        let does_both = self.apply(Builtin::And, &[falls, rises])?;
        self.check(Op::Or, does_both, Requirement::Never("the `bins` of `digitize` must rise or fall throughout"));

        let backward = Some(self.literal(Weak::Int(-1)));
        let reversed = self.subscript(bins, &[Pick::Slice([None, None, backward])])?;
        let rising = self.apply(Builtin::Where, &[falls, reversed, bins])?;
        let (below, length) = (self.search_sorted(rising, x, !includes_right)?, self.length(bins)?);
        let above = self.apply(Builtin::Sub, &[length, below])?;
        self.apply(Builtin::Where, &[falls, above, below])
    }

    /// `ends` are the values before the first point and after the last.
    pub fn interp(&mut self, [x, xp, fp]: [NodeId; 3], ends: [Option<NodeId>; 2]) -> Result<NodeId> {
        let values: Vec<_> = [x, xp, fp].into_iter().chain(ends.into_iter().flatten()).collect();
        self.require(Routine::Interp, &values, Kind::Float)?;
        let (xp, fp) = (self.one_dimensional(xp, "`xp`")?, self.one_dimensional(fp, "`fp`")?);
        self.precondition(Precondition::SameLength(self.graph.shape(xp), self.graph.shape(fp)));
        let (x, xp, fp) = (self.convert(x, DType::F64)?, self.convert(xp, DType::F64)?, self.convert(fp, DType::F64)?);
        let falls = self.steps(Builtin::Lt, xp)?;
        self.check(Op::Or, falls, Requirement::Never("the `xp` of `interp` must not fall"));

        // Outside the points, both neighbours are the nearest one.
        let (count, length) = (self.search_sorted(xp, x, true)?, self.length(xp)?);
        let last = self.one_less(length)?;
        let (before, after) = (self.one_less(count)?, self.apply(Builtin::Minimum, &[count, last])?);
        let [x0, x1, y0, y1] =
            [(xp, before), (xp, after), (fp, before), (fp, after)].map(|(array, index)| self.element(array, index));
        let [mut result] = self.inline(&LINE, &[x, x0, x1, y0, y1])?;
        for ((test, edge), end) in [(Builtin::Lt, x0), (Builtin::Gt, x1)].into_iter().zip(ends) {
            let (is_outside, end) = (self.apply(test, &[x, edge])?, self.convert(end.unwrap_or(y0), DType::F64)?);
            result = self.apply(Builtin::Where, &[is_outside, end, result])?;
        }
        // A single point gives its value even for NaN.
        let is_nan = self.apply(Builtin::IsNaN, &[x])?;
        let stays_nan = self.apply(Builtin::And, &[is_nan, last])?;
        self.apply(Builtin::Where, &[stays_nan, x, result])
    }

    /// Has each call fold all of `values` with `op`, and hold the result to the requirement before it writes anything.
    pub fn check(&mut self, op: Op, values: NodeId, requirement: Requirement) {
        let node = self.of_everything(op, values);
        self.graph.checks.push(Check { node, requirement, span: self.graph.cursor });
    }

    fn precondition(&mut self, precondition: Precondition) {
        self.graph.preconditions.push((precondition, self.graph.cursor));
    }

    fn one_dimensional(&mut self, array: NodeId, what: &str) -> Result<NodeId> {
        match self.rank(array) {
            1 => Ok(array),
            rank => Err(error!(Shape, "{what} must be 1-d, but `{}` is {rank}-d", self.graph.quoted(array))
                .with_help("take one column at a time, as in `table[:, 0][index]`")),
        }
    }

    fn table(&mut self, array: NodeId) -> NodeId {
        let of = self.graph.shape(array);
        self.precondition(Precondition::AtMost(of, limits::TABLE));
        self.graph.add(Action::Table { of, is_set: false }, &[array], self.ty(array))
    }

    /// The element at an index that is in range.
    fn element(&mut self, array: NodeId, index: NodeId) -> NodeId {
        self.precondition(Precondition::Filled { table: self.graph.shape(array), index: self.graph.shape(index) });
        let table = self.table(array);
        self.graph.add(Action::Lookup(Lookup::Take), &[table, index], self.ty(array))
    }

    /// Two strong values in one dtype that a loop can look up. Dates and durations give their ticks.
    fn keys(&mut self, routine: Routine, sides: [NodeId; 2]) -> Result<[NodeId; 2]> {
        let sides = self.in_one_dtype(&sides)?;
        let dtype = self.ty(sides[0]).dtype();
        if dtype.is_complex() {
            return Err(error!(Type, "`{}` doesn't take {dtype}", routine.name()));
        }
        let key = dtype.as_key();
        Ok([self.convert(sides[0], key)?, self.convert(sides[1], key)?])
    }

    /// How each element of a 1-d array compares with the one before it.
    fn steps(&mut self, test: Builtin, array: NodeId) -> Result<NodeId> {
        let neighbours = self.neighbours(array, 0)?;
        self.apply(test, &neighbours)
    }

    fn everything(&self, array: NodeId) -> Selection {
        let (domain, axes) = (self.graph.shape(array), Axes::all(self.rank(array)));
        Selection { array, domain, axes, keepdims: false, mask: None, may_be_empty: false }
    }

    /// A fold that gives its identity if there is nothing to fold.
    fn of_everything(&mut self, op: Op, values: NodeId) -> NodeId {
        let fold = Fold::Op(op, identity(op, self.ty(values).dtype()));
        self.reduce(fold, &[values], self.everything(values), false)
    }

    fn length(&mut self, array: NodeId) -> Result<NodeId> {
        self.count(self.everything(array))
    }

    /// `count - 1`, but never below 0.
    fn one_less(&mut self, count: NodeId) -> Result<NodeId> {
        let [zero, one] = [0, 1].map(|number| self.literal(Weak::Int(number)));
        let less = self.apply(Builtin::Sub, &[count, one])?;
        self.apply(Builtin::Maximum, &[less, zero])
    }
}
