//! A prepared call allocates nothing, even in its first run. So it has compiled ahead, too.

#[path = "../../tests/support/allocator.rs"]
mod allocator;
mod support;

use allocator::CALLS;
use support::Columns;

#[test]
fn a_prepared_call_allocates_nothing() {
    mapfuse::set_num_threads(1);
    for (rows, has_bitmaps) in [(64, false), (100_001, false), (64, true), (5, true), (1001, true), (100_001, true)] {
        let caller = Columns::new(rows).caller(has_bitmaps);
        let mut others = Columns::new(rows);
        let before = CALLS.get();
        caller.run(&mut others, true);
        assert_eq!(CALLS.get() - before, 0, "{rows} rows, {has_bitmaps}");
        assert_eq!((others.values[2][0], others.bitmaps[2][0]), (7.0, if has_bitmaps { 0b0101 } else { 0 }));
    }
}
