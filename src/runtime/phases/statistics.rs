//! What each statistic of a window keeps of some values, and how it joins the two parts of a window.
//!
//! Nothing is ever subtracted out, so a value touches only the windows that hold it. Each function is on one lane, and
//! has no branch, so that the compiler makes vector code of several.

/// The first of the `N` fields of a summary is its count of values that aren't NaN.
pub(super) trait Summary<const N: usize> {
    const EMPTY: [f64; N];

    fn push(summary: [f64; N], value: f64) -> [f64; N];

    /// The statistic of two parts of a window, which have `count` values together.
    fn of_both(earlier: [f64; N], later: [f64; N], count: f64, ddof: f64) -> f64;
}

#[inline(always)]
fn choose(condition: bool, yes: f64, no: f64) -> f64 {
    std::hint::select_unpredictable(condition, yes, no)
}

#[inline(always)]
fn one_if_number(value: f64) -> f64 {
    choose(value.is_nan(), 0.0, 1.0)
}

/// The sum, or else the mean.
pub(super) struct Total<const IS_MEAN: bool>;

impl<const IS_MEAN: bool> Summary<2> for Total<IS_MEAN> {
    const EMPTY: [f64; 2] = [0.0; 2];

    #[inline(always)]
    fn push([count, sum]: [f64; 2], value: f64) -> [f64; 2] {
        [count + one_if_number(value), sum + choose(value.is_nan(), 0.0, value)]
    }

    #[inline(always)]
    fn of_both([_, earlier]: [f64; 2], [_, later]: [f64; 2], count: f64, _: f64) -> f64 {
        if IS_MEAN { (earlier + later) / count } else { earlier + later }
    }
}

/// The greatest value, or else the least.
pub(super) struct Extreme<const IS_GREATEST: bool>;

impl<const IS_GREATEST: bool> Extreme<IS_GREATEST> {
    /// A `value` that is NaN loses.
    #[inline(always)]
    fn better(value: f64, held: f64) -> f64 {
        choose(if IS_GREATEST { value > held } else { value < held }, value, held)
    }
}

impl<const IS_GREATEST: bool> Summary<2> for Extreme<IS_GREATEST> {
    const EMPTY: [f64; 2] = [0.0, if IS_GREATEST { f64::NEG_INFINITY } else { f64::INFINITY }];

    #[inline(always)]
    fn push([count, held]: [f64; 2], value: f64) -> [f64; 2] {
        [count + one_if_number(value), Self::better(value, held)]
    }

    #[inline(always)]
    fn of_both([_, earlier]: [f64; 2], [_, later]: [f64; 2], count: f64, _: f64) -> f64 {
        choose(count > 0.0, Self::better(later, earlier), f64::NAN)
    }
}

/// Sums the values' distances from an *origin*, and their squares. The origin is the first value that it meets, which
/// lies in every window that the summary serves. So a large offset cancels exactly, and a spike is soon forgotten.
pub(super) struct Variance;

impl Summary<4> for Variance {
    const EMPTY: [f64; 4] = [0.0; 4];

    #[inline(always)]
    fn push([count, origin, sum, squares]: [f64; 4], value: f64) -> [f64; 4] {
        let origin = choose(count == 0.0, value, origin);
        let distance = choose(value.is_nan(), 0.0, value - origin);
        [count + one_if_number(value), origin, sum + distance, squares + distance * distance]
    }

    #[inline(always)]
    fn of_both(earlier: [f64; 4], later: [f64; 4], count: f64, ddof: f64) -> f64 {
        let [earlier_count, earlier_origin, earlier_sum, earlier_squares] = earlier;
        let [later_count, later_origin, later_sum, later_squares] = later;
        // The earlier part moves to the later one's origin.
        let step = choose(earlier_count * later_count == 0.0, 0.0, earlier_origin - later_origin);
        let moved_sum = earlier_sum + earlier_count * step;
        let sum = moved_sum + later_sum;
        let squares = earlier_squares + step * (earlier_sum + moved_sum) + later_squares;
        let spread = squares * count - sum * sum;
        let variance = choose(spread < 0.0, 0.0, spread) / (count * (count - ddof));
        choose(count > ddof, variance, f64::NAN)
    }
}
