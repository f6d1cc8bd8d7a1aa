//! Runs one program in every way, beside the reference evaluator.

use std::sync::LazyLock;

use mapfuse::internal::{Knobs, Tally, first_refusal, reference_on_library_kernels, with_knobs};
use mapfuse::{
    Array, DType, ErrorKind, Expr, Fusion, Input, InputType, Kernel, Options, Scalar, Signature, special_values,
};

use super::programs::{Programs, random_dtype};
use super::random::Random;

/// Fused at each width that the CPU has, from the widest down.
pub fn fused_ways() -> Vec<Options> {
    static WIDEST: LazyLock<u32> = LazyLock::new(|| {
        let signature = Signature::new([InputType::slice(DType::F32)]);
        let widest = mapfuse::explain(&"x*x + 1".parse().unwrap(), &signature, &Options::default().vector_bits(512));
        widest.unwrap().vector_bits().unwrap()
    });
    let widths = [512, 256, 128].into_iter().filter(|&bits| bits <= *WIDEST);
    widths.map(|bits| Options::default().fusion(Fusion::Always).vector_bits(bits)).collect()
}

/// Fused at each width, and then unfused.
pub fn ways() -> Vec<Options> {
    let unfused = fused_ways().into_iter().map(|way| way.fusion(Fusion::Never));
    fused_ways().into_iter().chain(unfused).collect()
}

pub fn compile(expr: &Expr, inputs: &[Input<'_>], options: &Options) -> mapfuse::Result<Kernel> {
    Kernel::compile(expr, &Signature::new(inputs.iter().map(Input::input_type)), options)
}

/// The value, or `None` if the user is to blame. Any other error is the compiler's, and fails the test.
#[track_caller]
pub fn unless_refused<T>(outcome: mapfuse::Result<T>) -> Option<T> {
    use ErrorKind::{Index, Name, Shape, Syntax, Type, Value};
    match outcome {
        Err(error) if ![Syntax, Name, Type, Value, Shape, Index].contains(&error.kind()) => panic!("{error:?}"),
        outcome => outcome.ok(),
    }
}

/// Sizes under which small arrays meet threads, tiles and streaming, and with the second also halving.
pub const fn tiny_knobs(tally: &'static Tally) -> [Knobs; 2] {
    [Knobs::counting(tally).with_tiny_tuning(), Knobs::counting(tally).with_tiny_tuning().with_tiny_tree()]
}

/// What [`all_ways_agree`] has met so far.
pub static TALLY: Tally = Tally::new();
static TINY: [Knobs; 2] = tiny_knobs(&TALLY);

/// Small numbers, special values and any bits at all.
pub fn random_array(random: &mut Random, dtype: DType, shape: &[usize]) -> Array {
    let (specials, is_tame) = (special_values(dtype), random.below(2) == 0);
    let value = |_| match random.below(8) {
        0 if !is_tame => random.pick(&specials),
        1 if !is_tame => Scalar::from_bits(
            dtype,
            (0..dtype.size().div_ceil(8)).fold(0, |bits, _| bits << 64 | u128::from(random.bits())),
        ),
        2 | 3 => Scalar::from(random.below(9) as i64 - 3),
        _ => random.between(-20.0, 20.0).into(),
    };
    Array::from_scalars(dtype, shape, &(0..shape.iter().product()).map(value).collect::<Vec<_>>()).unwrap()
}

#[track_caller]
pub fn assert_same(found: &[Array], expected: &[Array], context: &dyn std::fmt::Debug) {
    let types = |arrays: &[Array]| format!("{arrays:?}");
    assert_eq!(types(found), types(expected), "{context:?}");
    for (output, (found, expected)) in found.iter().zip(expected).enumerate() {
        let validity = found.validity();
        assert_eq!(validity, expected.validity(), "output {output}: {context:?}");
        if found.as_bytes() == expected.as_bytes() {
            continue;
        }
        for (index, (found, expected)) in found.scalars().zip(expected.scalars()).enumerate() {
            assert!(
                found.ulps_from(expected) == 0 || validity.is_some_and(|flags| !flags[index]),
                "output {output} at {index} is {found:?}, not {expected:?}: {context:?}"
            );
        }
    }
}

/// Whether the fault may be one that only the values show.
fn is_about_values(error: &mapfuse::Error) -> bool {
    matches!(error.kind(), ErrorKind::Index | ErrorKind::Value)
}

/// Whether the program runs. If so all ways give the reference's bits, and if not all refuse it.
#[track_caller]
pub fn all_ways_agree(text: &str, inputs: &[Input<'_>]) -> bool {
    let Some(expr) = unless_refused(text.parse()) else { return false };
    let Some(kernel) = unless_refused(compile(&expr, inputs, &Options::default())) else { return false };
    let expected = reference_on_library_kernels(&kernel, inputs);
    let in_tiny_tree = reference_on_library_kernels(&with_knobs(kernel, &TINY[1]), inputs);
    let types: Vec<_> = inputs.iter().map(|input| (input.input_type().dtype(), input.shape())).collect();
    for options in ways() {
        let kernel = compile(&expr, inputs, &options.threads(3)).unwrap();
        let [tiny, tiny_tree] = TINY.each_ref().map(|knobs| with_knobs(kernel.clone(), knobs));
        for (sizes, kernel, expected) in
            [("usual", kernel, &expected), ("tiny", tiny, &expected), ("tiny tree", tiny_tree, &in_tiny_tree)]
        {
            let context = (text, options, sizes, &types);
            match (kernel.map(inputs), expected) {
                (Ok(found), Ok(expected)) => assert_same(&found, expected, &context),
                (Err(found), Err(expected)) if found.kind() == expected.kind() => {}
                // Of two faults that only the values show, either may be met first.
                (Err(found), Err(expected)) if is_about_values(&found) && is_about_values(expected) => {}
                // Both check the shapes alike, but a rewrite may drop a reduction that has nothing to fold.
                (Ok(_), Err(error)) if error.kind() == ErrorKind::Shape => {}
                // A step with no answer needn't count if the results have no element for it to reach.
                (Ok(found), Err(error))
                    if is_about_values(error) && found.iter().any(|array| array.shape().contains(&0)) => {}
                (found, expected) => panic!("{found:?}, but the reference gives {expected:?}: {context:?}"),
            }
        }
    }
    assert_eq!(first_refusal(), None, "a loop wasn't widened, perhaps in {text}");
    unless_refused(expected).is_some()
}

/// Draws a program, and inputs that broadcast to `shape`, of which the last may be weak. Returns whether it ran.
#[track_caller]
pub fn a_random_program_agrees(programs: &Programs, shape: &[usize], random: &mut Random) -> bool {
    let weak = random.pick(&[None, Some(Input::from(3)), Some((-2).into()), Some(300.into()), Some(0.25.into())]);
    let draw = |_| {
        let mut own = shape[random.pick(&[0, 0, 0, 1])..].to_vec();
        own.iter_mut().filter(|_| random.below(6) == 5).for_each(|length| *length = 1);
        (random_dtype(random), own)
    };
    let types: Vec<_> = (usize::from(weak.is_some())..programs.inputs).map(draw).collect();
    let (data, text) = (&mut random.for_data(), programs.text(random));
    let arrays: Vec<_> = types.iter().map(|(dtype, shape)| random_array(data, *dtype, shape)).collect();
    all_ways_agree(&text, &arrays.iter().map(Input::from).chain(weak).collect::<Vec<_>>())
}
