//! `bincount` and the histograms, which are sums by keys.

use super::composed::in_one_dtype;
use super::gathers::arange;
use super::groups::{checked_keys, groups_in, trusted_keys};
use super::lists::list;
use super::subscripts::{at_least, neighbours, subscript, with_new_axes};
use super::tables::{length, one_dimensional, search_sorted, steps};
use crate::error::{Result, error};
use crate::expr::{Builtin, Call, Counting, DType, Kind, Op, Pick, Weak};
use crate::graph::{Fault, NodeId, Requirement, Type};
use crate::shape::Axes;
use crate::typing::reals::{Formula, Keys, Selection, Typer, promote};
use crate::typing::values::{apply, convert, fold, strong};

/// The first and the last edge for values from `x` to `y`, and whether those won't do.
static OUTER_EDGES: Formula = Formula::new(&["
    half = 0.5*(x == y)
    x - half, y + half, not (isfinite(x) and isfinite(y) and x <= y)
"]);
/// The range of values whose least is `x` and whose greatest is `y`. Those cross only if there are no values.
static FOUND_EDGES: Formula = Formula::new(&["where(x > y, 0, x), where(x > y, 1, y)"]);
/// Nearly the bin of `x`, among `v` from `y` to `u`, which is never outside them.
static ESTIMATE: Formula =
    Formula::new(&["t = (x - y) * (v / (u - y)); trunc(where(t > 0, where(t < v - 1, t, v - 1), 0))"]);
/// The bin of `x`, from an estimate `y` whose edges are `u` and `v`, and the last bin `w`.
static CORRECTED: Formula = Formula::new(&["int32(y) - (x < u) + ((x >= v) & (y < w))"]);

/// The bins along one axis.
struct Bins {
    /// A plain integer.
    count: NodeId,
    edges: NodeId,
    /// Each element's bin, and whether it lies in any.
    keys: NodeId,
    is_inside: NodeId,
}

/// `present` says which elements are there, if some may not be. Each function below gets those that count as `counts`.
pub(in crate::typing) fn counting(
    typer: &mut Typer,
    function: Counting,
    call: &Call,
    operands: &[NodeId],
    present: Option<NodeId>,
) -> Result<NodeId> {
    let counts = typer.both(present, typer.filter);
    let weights = call.value("weights", operands).map(|weights| strong(typer, weights)).transpose()?;
    if let Some(dtype) = weights.map(|weights| typer.ty(weights).dtype()).filter(|dtype| dtype.kind() > Kind::Complex) {
        return Err(error!(Type, "`weights` must be numbers, not {dtype}"));
    }
    let count = match function {
        Counting::Bincount => bincount,
        Counting::Histogram => histogram,
        Counting::Histogram2d => histogram2d,
    };
    count(typer, call, operands, counts, weights)
}

fn bincount(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    counts: Option<NodeId>,
    weights: Option<NodeId>,
) -> Result<NodeId> {
    let mut groups = groups_in(typer, operands[0], counts)?;
    if let Some(least) = call.value("minlength", operands) {
        let least = at_least(typer, least, 0, "minlength")?;
        groups = typer.apply_real(Builtin::Maximum, &[groups, least])?;
    }
    let keys = checked_keys(typer, operands[0], counts, groups)?;
    let weights = in_f64(typer, call, weights)?;
    totals(typer, keys, weights)
}

fn histogram(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    counts: Option<NodeId>,
    weights: Option<NodeId>,
) -> Result<NodeId> {
    let range = match call.values("range", operands) {
        [] => None,
        &[first, last] => Some([first, last]),
        _ => return Err(error!(Value, "the `range` of `histogram` is one pair")),
    };
    let bins = match call.values("bins", operands) {
        edges @ [_, _, ..] => Some(list(typer, edges)?),
        one => one.first().copied(),
    };
    let bins = Bins::new(typer, operands[0], bins, range, counts, true)?;
    if call.part == 1 {
        return Ok(bins.edges);
    }
    let counts = typer.both(counts, Some(bins.is_inside));
    let keys = trusted_keys(typer, bins.keys, counts, bins.count)?;
    let totals = totals(typer, keys, weights)?;
    if call.flag("density") { density(typer, totals, &[bins]) } else { Ok(totals) }
}

fn histogram2d(
    typer: &mut Typer,
    call: &Call,
    operands: &[NodeId],
    counts: Option<NodeId>,
    weights: Option<NodeId>,
) -> Result<NodeId> {
    let [rows, columns] = grid(typer, call, operands, counts)?;
    match call.part {
        1 => return Ok(rows.edges),
        2 => return Ok(columns.edges),
        _ => {}
    }
    let is_inside = typer.graph.op(Op::And, &[rows.is_inside, columns.is_inside]);
    let first_in_row = typer.apply_real(Builtin::Mul, &[rows.keys, columns.count])?;
    let cells = typer.apply_real(Builtin::Add, &[first_in_row, columns.keys])?;
    let counts = typer.both(counts, Some(is_inside));
    let count = typer.apply_real(Builtin::Mul, &[rows.count, columns.count])?;
    let keys = trusted_keys(typer, cells, counts, count)?;
    let weights = in_f64(typer, call, weights)?;
    let totals = totals(typer, keys, weights)?;
    let totals = convert(typer, totals, DType::F64)?;

    let places = [arange(typer, rows.count)?, arange(typer, columns.count)?];
    let places = [with_new_axes(typer, places[0], 1)?, places[1]];
    let own = typer.graph.shape(totals);
    let grid = typer.graph.broadcast(&places);
    let grid = typer.graph.shapes.in_c_order(grid);
    let totals = typer.graph.reshape(totals, own, grid);
    if call.flag("density") { density(typer, totals, &[rows, columns]) } else { Ok(totals) }
}

fn in_f64(typer: &mut Typer, call: &Call, weights: Option<NodeId>) -> Result<Option<NodeId>> {
    if weights.is_some_and(|weights| typer.kind(weights) == Kind::Complex) {
        return Err(error!(Type, "`{}` takes real `weights`", call.name()));
    }
    weights.map(|weights| convert(typer, weights, DType::F64)).transpose()
}

/// The sum of each group's weights in their own dtype, or else its count.
fn totals(typer: &mut Typer, keys: Keys, weights: Option<NodeId>) -> Result<NodeId> {
    let one = typer.graph.constant(1_i64.into());
    let values = weights.unwrap_or(one);
    let domain = typer.graph.broadcast(&[values, keys.keys, keys.counts]);
    let axes = Axes::all(typer.graph.shapes[domain].rank);
    fold(typer, Op::Add, values, Selection { domain, axes, keys: Some(keys), ..typer.everything(values) }, None)
}

/// The totals over the sizes of their bins, and over their sum.
fn density(typer: &mut Typer, totals: NodeId, axes: &[Bins]) -> Result<NodeId> {
    let mut density = totals;
    for (back, bins) in axes.iter().rev().enumerate().rev() {
        let sides = neighbours(typer, bins.edges, 0)?;
        let widths = typer.apply_real(Builtin::Sub, &sides)?;
        let widths = convert(typer, widths, DType::F64)?;
        let widths = with_new_axes(typer, widths, back)?;
        density = apply(typer, Builtin::TrueDivide, &[density, widths])?;
    }
    let wide = convert(typer, totals, typer.ty(density).dtype())?;
    let sum = fold(typer, Op::Add, wide, typer.everything(wide), None)?;
    apply(typer, Builtin::TrueDivide, &[density, sum])
}

/// The bins of `histogram2d` along each axis.
fn grid(typer: &mut Typer, call: &Call, operands: &[NodeId], counts: Option<NodeId>) -> Result<[Bins; 2]> {
    let bins = match *call.values("bins", operands) {
        [] => [None; 2],
        [both] => [Some(both); 2],
        [rows, columns] => [Some(rows), Some(columns)],
        ref edges => [Some(list(typer, edges)?); 2],
    };
    let ranges = match *call.values("range", operands) {
        [] => [None; 2],
        [left, right, bottom, top] => [Some([left, right]), Some([bottom, top])],
        _ => return Err(error!(Value, "the `range` of `histogram2d` is a pair for each axis")),
    };
    let points = [strong(typer, operands[0])?, strong(typer, operands[1])?];
    let points = in_one_dtype(typer, &points)?;
    let mut along = |axis: usize| Bins::new(typer, points[axis], bins[axis], ranges[axis], counts, false);
    Ok([along(0)?, along(1)?])
}

impl Bins {
    /// `bins` is their number or their edges. If they `follow_values`, even edges are rounded to the values' own floats.
    fn new(
        typer: &mut Typer,
        values: NodeId,
        bins: Option<NodeId>,
        range: Option<[NodeId; 2]>,
        counts: Option<NodeId>,
        follow_values: bool,
    ) -> Result<Self> {
        let values = strong(typer, values)?;
        let given = [values].into_iter().chain(bins).chain(range.into_iter().flatten());
        if let Some(dtype) = given.map(|value| typer.ty(value).dtype()).find(|dtype| dtype.kind() > Kind::Float) {
            return Err(error!(Type, "a histogram takes real numbers, not {dtype}"));
        }
        let bins = bins.unwrap_or_else(|| typer.literal(Weak::Int(10)));
        if typer.rank(bins) > 0 {
            return Self::between_edges(typer, values, bins);
        }
        let count = at_least(typer, bins, 1, "bins")?;
        let values = if typer.kind(values) == Kind::Float { values } else { convert(typer, values, DType::F64)? };
        let range = match range {
            Some(range) if range.iter().any(|&end| typer.rank(end) > 0) => {
                return Err(error!(Shape, "a `range` holds single values"));
            }
            Some(range) => range,
            None => extremes(typer, values, counts)?,
        };
        // As in `linspace`, plain numbers are worked on in `f64`.
        let is_plain = range.iter().all(|&end| typer.ty(end).is_weak());
        let working = Some(promote::common(&range.map(|end| typer.ty(end))))
            .filter(|dtype| dtype.is_float())
            .unwrap_or(DType::F64);
        let own = typer.ty(values).dtype();
        let dtype = match follow_values {
            true if is_plain => own,
            true => promote::common(&[own, working].map(Type::Strong)),
            false => working,
        };
        let range = [convert(typer, range[0], working)?, convert(typer, range[1], working)?];
        Self::even(typer, values, count, range, dtype)
    }

    /// So many bins over a `range`, whose edges are worked out in its dtype and then rounded to `dtype`.
    fn even(typer: &mut Typer, values: NodeId, count: NodeId, range: [NodeId; 2], dtype: DType) -> Result<Self> {
        let working = typer.ty(range[0]).dtype();
        let [first, last, is_unfit] = typer.inline(&OUTER_EDGES, &range)?;
        let first = convert(typer, first, working)?;
        let last = convert(typer, last, working)?;
        let fault = Fault::Other("the range of a histogram must be finite, and must not fall; give it `range=`");
        let first = typer.watch(fault, first, is_unfit);
        let width = typer.graph.op(Op::Sub, &[last, first]);
        let bins = convert(typer, count, working)?;
        let step = typer.graph.op(Op::Divide, &[width, bins]);
        let edge = |typer: &mut Typer, number: NodeId| {
            let number = convert(typer, number, working)?;
            let offset = typer.graph.op(Op::Mul, &[number, step]);
            let edge = typer.graph.op(Op::Add, &[offset, first]);
            convert(typer, edge, dtype)
        };
        let one = typer.literal(Weak::Int(1));
        let numbers = typer.apply_real(Builtin::Add, &[count, one])?;
        let numbers = arange(typer, numbers)?;
        let inner = edge(typer, numbers)?;
        let is_last = typer.apply_real(Builtin::Equal, &[numbers, count])?;
        let ends = [convert(typer, first, dtype)?, convert(typer, last, dtype)?];
        let edges = typer.graph.op(Op::Select, &[ends[1], inner, is_last]);

        // An estimate in `f64` is off by one bin at most, which the edges on its two sides show.
        let wide = [values, first, last, count].map(|value| convert(typer, value, DType::F64));
        let [estimate] = typer.inline(&ESTIMATE, &wide.into_iter().collect::<Result<Vec<_>>>()?)?;
        let next = typer.apply_real(Builtin::Add, &[estimate, one])?;
        let lower = edge(typer, estimate)?;
        let upper = edge(typer, next)?;
        let last_bin = typer.apply_real(Builtin::Sub, &[count, one])?;
        let [keys] = typer.inline(&CORRECTED, &[values, estimate, lower, upper, last_bin])?;
        Ok(Self { count, edges, keys, is_inside: is_between(typer, values, ends)? })
    }

    fn between_edges(typer: &mut Typer, values: NodeId, edges: NodeId) -> Result<Self> {
        let edges = one_dimensional(typer, edges, "`bins`")?;
        let falls = steps(typer, Builtin::Lt, edges)?;
        typer.check(Op::Or, falls, Requirement::Never(Fault::Other("the edges of a histogram must not fall")));
        let [zero, one, last] = [0, 1, -1].map(|number| typer.literal(Weak::Int(number)));
        let ends = [subscript(typer, edges, &[Pick::Index(zero)])?, subscript(typer, edges, &[Pick::Index(last)])?];
        // The last bin holds its upper edge too.
        let inner = subscript(typer, edges, &[Pick::Slice([Some(one), Some(last), None])])?;
        let keys = search_sorted(typer, inner, values, true)?;
        let count = length(typer, edges)?;
        let count = typer.apply_real(Builtin::Sub, &[count, one])?;
        let is_inside = is_between(typer, values, ends)?;
        Ok(Self { count, edges, keys, is_inside })
    }
}

/// The least and the greatest of the values that count, or 0 and 1 if there are none.
fn extremes(typer: &mut Typer, values: NodeId, counts: Option<NodeId>) -> Result<[NodeId; 2]> {
    let values = counts.map_or(Ok(values), |counts| typer.apply_real(Builtin::Where, &[counts, values, values]))?;
    let over = Selection { mask: counts, may_be_empty: true, ..typer.everything(values) };
    let extremes = [fold(typer, Op::Minimum, values, over, None)?, fold(typer, Op::Maximum, values, over, None)?];
    typer.inline(&FOUND_EDGES, &extremes)
}

fn is_between(typer: &mut Typer, values: NodeId, [first, last]: [NodeId; 2]) -> Result<NodeId> {
    let sides = [typer.apply_real(Builtin::Gte, &[values, first])?, typer.apply_real(Builtin::Lte, &[values, last])?];
    Ok(typer.graph.op(Op::And, &sides))
}
