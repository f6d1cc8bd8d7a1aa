//! Programs for tiles: what is refused, and that whatever isn't gives one picture for every tiling.

use std::ops::Range;

use mapfuse::{Array, DType, ErrorKind, Halo, Input, InputType, Kernel, Options, Signature, View};

use crate::array;
use crate::random::Random;

const HEIGHT: usize = 9;
const WIDTH: usize = 8;

fn in_tiles() -> Options {
    Options::default().in_tiles(&[-2, -1])
}

/// The program on a band `x`, a stack of three bands `s`, a value for each `row`, a whole `table` and a plain `k`.
fn compiled(text: &str, [height, width]: [usize; 2]) -> mapfuse::Result<Kernel> {
    let signature = Signature::new([
        InputType::array(DType::I64, &[height, width]).named("x"),
        InputType::array(DType::I64, &[3, height, width]).named("s"),
        InputType::array(DType::I64, &[height, 1]).named("row"),
        InputType::array(DType::I64, &[WIDTH, 2]).named("table").whole(),
        InputType::weak(DType::I64).named("k"),
    ]);
    Kernel::compile(&text.parse()?, &signature, &in_tiles())
}

#[test]
fn what_depends_on_the_tiling_is_refused_with_its_place() {
    let cases = [
        ("x - ", "mean(x)", ""),
        ("x - ", "max(x, axis=0)", ""),
        ("", "sum(s, axis=(0, 2))", ""),
        ("", "argmax(x, axis=1)", ""),
        ("x / ", "size(x)", ""),
        ("1 + ", "cumsum(x, axis=0)", ""),
        ("", "cumsum(s)", ""),
        ("", "maximum.accumulate(x)", ""),
        ("", "ffill(f32(x))", ""),
        ("", "scan(x, lambda a, b: a + b)", ""),
        ("", "softmax(x, axis=1)", ""),
        ("", "roll(x, 1, 0)", ""),
        ("", "roll(s, 1)", ""),
        ("", "pad(x, 1, mode='wrap')", ""),
        ("", "concatenate([x, x])", ""),
        ("", "concatenate([s, s], axis=None)", ""),
        ("x - ", "x[0]", ""),
        ("", "x[::2]", ""),
        ("", "x[::-1]", ""),
        ("", "x[:3]", ""),
        ("", "x[-3:]", ""),
        ("x[", "k", ":]"),
        ("move_sum(x, ", "k", ")"),
        ("", "x[x > 0]", ""),
        ("mean(", "x[x > 0]", ")"),
        ("", "x[row]", ""),
        ("", "isin(x, row)", ""),
        ("", "iterate(x, lambda u: x[u, u], 3)", ""),
        ("x ", "+", " x.T"),
        ("x", ".T", ""),
        ("x ", "*", " table[:, 0]"),
        ("x[:, :, None, None] ", "*", " x"),
        ("", "sum(x, by=x)", ""),
        ("", "sum(x, by=table[:, 0], axis=1, groups=9)", ""),
        ("", "histogram(x, 4, range=(0, 9))", "[0]"),
    ];
    for (start, blamed, end) in cases {
        let text = [start, blamed, end].concat();
        // A tile at an edge may be a single row or column, and must be refused all the same.
        for shape in [[HEIGHT, WIDTH], [1, WIDTH], [1, 1]] {
            let error = compiled(&text, shape).expect_err(&text);
            assert!(error.kind() == ErrorKind::Shape && error.to_string().contains("tile"), "{text}: {error}");
            let span = error.span().unwrap();
            assert!(text[span.clone()].contains(blamed) || blamed.contains(&text[span]), "{}", error.draw(&text));
        }
    }
}

#[test]
fn a_halo_is_what_the_neighbours_need() {
    let cases = [
        ("x * row + k", [[0, 0], [0, 0]]),
        ("s - mean(s, axis=0)", [[0, 0], [0, 0]]),
        ("table[x, 1]", [[0, 0], [0, 0]]),
        ("x[2:, 1:-1] - x[:-2, 1:-1]", [[0, 2], [0, 2]]),
        ("diff(x, 3)", [[0, 0], [0, 3]]),
        ("shift(x, 2, axis=0) + shift(x, -1)", [[2, 0], [0, 1]]),
        ("move_max(move_max(x, 3), 2*2)", [[0, 0], [5, 0]]),
        ("p = pad(x, 1, mode='reflect'); p[2:, 1:-1] + p[:-2, 2:] + p[1:-1, :-2]", [[1, 1], [1, 1]]),
        ("x, shift(x.T, 4).T", [[4, 0], [0, 0]]),
    ];
    for (text, expected) in cases {
        let halo: Vec<_> =
            compiled(text, [HEIGHT, WIDTH]).unwrap().halo().iter().map(|own| [own.before, own.after]).collect();
        assert_eq!(halo, expected, "{text}");
    }
}

#[test]
fn the_axis_of_groups_counts_among_the_keys_axes_too() {
    let in_columns = |axis: i64, keys: &[usize]| {
        let keys = InputType::array(DType::I64, keys).named("keys").whole();
        let signature = Signature::new([InputType::array(DType::I64, &[WIDTH]).named("x"), keys]);
        let text = format!("sum(x, by=keys, groups=3, axis={axis})");
        Kernel::compile(&text.parse().unwrap(), &signature, &Options::default().in_tiles(&[-1]))
    };
    for first_axis in [0, -2] {
        in_columns(first_axis, &[HEIGHT, 1]).unwrap();
        let error = in_columns(first_axis, &[HEIGHT, WIDTH]).unwrap_err().to_string();
        assert!(error.contains("pairs a tile with a whole array"), "{error}");
    }
    for tiled_axis in [1, -1] {
        let error = in_columns(tiled_axis, &[HEIGHT, 1]).unwrap_err().to_string();
        assert!(error.contains("would see only one tile"), "{error}");
    }
}

#[test]
fn tiled_axes_count_from_the_end() {
    for axis in [0, 1, -33, i32::MIN, i32::MAX] {
        assert_eq!(Options::default().in_tiles(&[-1, axis]).validate().unwrap_err().kind(), ErrorKind::Value);
    }
    let pixels = Signature::new([InputType::array(DType::F32, &[4, 5, 3])]);
    let compiled = |text: &str| Kernel::compile(&text.parse()?, &pixels, &Options::default().in_tiles(&[-3, -2]));
    assert!(compiled("sum(rgb * [0.3, 0.6, 0.1], axis=-1)").is_ok() && compiled("sum(rgb, axis=-2)").is_err());
}

/// A value with the axes of `x`, and its growth along them.
fn stencil(random: &mut Random, depth: usize) -> (String, [i64; 2]) {
    if depth == 0 {
        let leaves =
            ["x", "x * row", "s[1]", "max(s, axis=0)", "table[x % 8, 1]", "cumsum(s, axis=0)[2]", "nullif(x, 3)"];
        return (random.pick(&leaves).into(), [0; 2]);
    }
    let (a, mut growth) = stencil(random, depth - 1);
    let axis = random.below(2);
    let [first, second] = [random.below(3), random.below(3)];
    let along = |own: &str, other: &str| if axis == 0 { format!("{own}, {other}") } else { format!("{other}, {own}") };
    let text = match random.below(8) {
        0 => {
            growth[axis] -= (first + second) as i64;
            let stop = if second == 0 { String::new() } else { format!("-{second}") };
            format!("({a})[{}]", along(&format!("{first}:{stop}"), ":"))
        }
        1 | 2 => {
            growth[axis] += (first + second) as i64;
            let mode = random.pick(&["constant", "edge", "reflect", "symmetric"]);
            format!("pad({a}, ({}), mode='{mode}')", along(&format!("({first}, {second})"), "(0, 0)"))
        }
        3 => {
            growth[axis] -= 1;
            format!("diff({a}, axis={axis})")
        }
        4 => format!("shift({a}, {}, axis={axis}, fill=7)", first as i64 - 2 * second as i64),
        5 => format!("i64(coalesce(move_max({a}, {}, 1, axis={axis}), 0))", 1 + first),
        6 => format!("sum(stack([{a}, ({a}).T.T * k], axis={first}), axis={first})"),
        _ => {
            // The other operand is padded or sliced to the same lengths.
            let (b, own) = stencil(random, depth - 1);
            let [rows, columns] = [0, 1].map(|axis| growth[axis] - own[axis]);
            let padded = format!("pad({b}, (({}, 0), (0, {})), mode='edge')", rows.max(0), columns.max(0));
            format!("({a}) + 3 * {padded}[{}:, {}:]", (-rows).max(0), (-columns).max(0))
        }
    };
    (text, growth)
}

/// The result on some rows and columns of the inputs.
fn on_part(text: &str, [bands, table]: &[Array; 2], [rows, columns]: [Range<usize>; 2]) -> mapfuse::Result<Array> {
    let part = |band: usize, shape: &[usize], strides: &[isize], column: usize| {
        View::from(bands).strided((band * HEIGHT + rows.start) * WIDTH + column, shape, strides).unwrap()
    };
    let strides = [(HEIGHT * WIDTH) as isize, WIDTH as isize, 1];
    let inputs = [
        Input::from(part(3, &[rows.len(), columns.len()], &strides[1..], columns.start)).named("x"),
        Input::from(part(0, &[3, rows.len(), columns.len()], &strides, columns.start)).named("s"),
        Input::from(part(4, &[rows.len(), 1], &strides[1..], 0)).named("row"),
        Input::from(table).named("table").whole(),
        Input::from(2).named("k"),
    ];
    Ok(Kernel::cached(&text.parse()?, &inputs, &in_tiles())?.map(&inputs)?.remove(0))
}

fn element(result: &Array, row: usize, column: usize) -> Option<i64> {
    assert!(row < result.shape()[0] && column < result.shape()[1], "the tile's result is too short");
    let index = row * result.shape()[1] + column;
    result.validity().is_none_or(|validity| validity[index]).then(|| result.as_slice().unwrap()[index])
}

#[test]
fn every_tiling_gives_the_whole_picture() {
    let mut compared = 0;
    for seed in 0..120 {
        let random = &mut Random::new(seed);
        let (text, _) = stencil(random, 1 + seed as usize % 3);
        let data = [&[5, HEIGHT, WIDTH][..], &[WIDTH, 2]]
            .map(|shape| array(DType::I64, shape, (0..shape.iter().product()).map(|_: usize| random.below(50) as i64)));
        let whole = match on_part(&text, &data, [0..HEIGHT, 0..WIDTH]) {
            Err(error) if error.to_string().contains("an empty axis") => continue,
            whole => whole.expect(&text),
        };
        let halo = compiled(&text, [HEIGHT, WIDTH]).unwrap().halo().to_vec();
        // Each wanted range of results, and the range of inputs that it takes.
        let tiles = |axis: usize, side: usize| {
            let (Halo { before, after, .. }, length) = (halo[axis], whole.shape()[axis]);
            (0..length).step_by(side).map(move |start| {
                let end = length.min(start + side);
                (start..end, start.saturating_sub(before)..(end + after).min([HEIGHT, WIDTH][axis]))
            })
        };
        for [height, width] in [[1, 4], [4, 1]] {
            for ((rows, given_rows), (columns, given_columns)) in
                tiles(0, height).flat_map(|rows| tiles(1, width).map(move |columns| (rows.clone(), columns)))
            {
                let tile = on_part(&text, &data, [given_rows.clone(), given_columns.clone()]).expect(&text);
                for (row, column) in rows.flat_map(|row| columns.clone().map(move |column| (row, column))) {
                    let found = element(&tile, row - given_rows.start, column - given_columns.start);
                    assert_eq!(found, element(&whole, row, column), "{text} at {row}, {column} with {halo:?}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 10_000, "{compared}");
}
