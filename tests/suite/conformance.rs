//! Every op of the table on every dtype that it takes, in every way, on special and on random values.

use mapfuse::internal::{first_refusal, generate_for};
use mapfuse::{DType, Expr, Input, InputType, Kernel, Options, Signature, View, special_inputs};
use rayon::prelude::*;

use crate::agreement::{all_ways_agree, assert_same, random_array, unless_refused, ways};
use crate::programs::REALS;
use crate::random::Random;
use crate::{array, evaluate, shown};

/// Each op as a call on placeholders, with its arity.
pub fn calls() -> Vec<(String, usize)> {
    let maps = mapfuse::functions().into_iter().filter(|function| function.is_element_wise);
    let call = |function: mapfuse::Function| {
        let arity = function.required;
        (format!("{}({})", function.names[0], ["_1", "_2", "_3"][..arity].join(", ")), arity)
    };
    maps.map(call).collect()
}

/// Whether the program takes these types. If so, it must agree with the reference, widen, and compile for other CPUs.
pub fn conforms(text: &str, types: &[InputType]) -> bool {
    let (expr, signature): (Expr, _) = (text.parse().unwrap(), Signature::new(types.iter().cloned()));
    if unless_refused(mapfuse::explain(&expr, &signature, &Options::default())).is_none() {
        return false;
    }
    let context = (text, types.iter().map(ToString::to_string).collect::<Vec<_>>());
    let kernels: Vec<_> = ways().iter().map(|options| Kernel::compile(&expr, &signature, options).unwrap()).collect();
    // One reference serves all ways, since they must have the same bits.
    let in_every_way = |inputs: &[Input<'_>]| {
        let first = kernels[0].map(inputs)?;
        kernels[1..].iter().for_each(|kernel| assert_same(&kernel.map(inputs).unwrap(), &first, &context));
        Ok(first)
    };
    let verification = kernels[0].verify_with(&in_every_way).unwrap();
    assert!(verification.passed() && verification.compared > 0, "{context:?}: {verification:?}");
    assert_eq!(first_refusal(), None, "{context:?}");
    let targets = [("x86-64-v2", 128), ("x86-64-v3", 256), ("x86-64-v4", 512), ("aarch64", 128)];
    let is_built_in = |&(target, _): &(&str, u32)| {
        cfg!(feature = "test-build") || (target == "aarch64") == cfg!(target_arch = "aarch64")
    };
    for (target, width) in targets.into_iter().filter(is_built_in) {
        for tiers in
            generate_for(&expr, &signature, &ways()[0], target).unwrap_or_else(|error| panic!("{context:?}: {error}"))
        {
            // Only the third tier, which calls scalar helpers, stays at 128 bits.
            let widths: Vec<_> = tiers.iter().take(2).map(|code| code.vector_bits).collect();
            assert!(widths.iter().all(|&bits| bits == width), "{context:?} on {target}: {widths:?}");
        }
    }
    true
}

#[test]
fn every_op_on_every_dtype() {
    calls().par_iter().for_each(|(text, arity)| {
        let taken = REALS.iter().filter(|&&dtype| conforms(text, &vec![InputType::slice(dtype); *arity])).count();
        let is_for_dates = || conforms(text, &vec![InputType::slice("datetime64[ms]".parse().unwrap()); *arity]);
        assert!(taken >= 8 || taken == 0 && is_for_dates(), "{text} takes only {taken} dtypes");
    });
}

#[test]
fn every_binary_op_with_a_uniform_operand() {
    calls().par_iter().filter(|(_, arity)| *arity == 2).for_each(|(text, _)| {
        let takes = |&&dtype: &&DType| conforms(text, &[InputType::slice(dtype), InputType::array(dtype, &[])]);
        assert!(
            [DType::I8, DType::U32, DType::I64, DType::F16, DType::F64].iter().filter(takes).count() >= 3,
            "{text}"
        );
    });
}

/// Without AVX, any instruction but a move faults on a misaligned array.
#[test]
fn old_cpus_touch_arrays_only_by_moves() {
    for ((text, arity), &dtype) in calls().iter().flat_map(|call| REALS.iter().map(move |dtype| (call, dtype))) {
        let Some(plan) = unless_refused(mapfuse::explain(
            &text.parse().unwrap(),
            &Signature::new(vec![dtype; *arity]),
            &Options::default(),
        )) else {
            continue;
        };
        let listing = mapfuse::internal::for_target(plan, "x86-64-v2").unwrap().emit(mapfuse::Emit::Asm).unwrap();
        let mut accesses = listing
            .lines()
            .filter(|line| line.contains("xmm") && line.contains("[r") && !line.contains("[rsp"))
            .peekable();
        assert!(
            accesses.peek().is_some() && accesses.all(|line| line.contains(" mov") || line.contains(" pextr")),
            "{text} on {dtype}:\n{listing}"
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn each_width_is_used_wherever_the_cpu_has_it() {
    use std::arch::is_x86_feature_detected as has;
    let widest = if has!("avx512bw") {
        512
    } else if has!("avx2") {
        256
    } else {
        128
    };
    let plan = |text: &str, options| {
        mapfuse::explain(&text.parse().unwrap(), &Signature::new([DType::F32; 2]), &options).unwrap()
    };
    for (bits, text) in
        [128, 256, 512].into_iter().flat_map(|bits| ["a + b", "tanh(a)*b", "sum(a)"].map(|text| (bits, text)))
    {
        let plan = plan(text, Options::default().vector_bits(bits));
        assert_eq!(plan.vector_bits().unwrap(), bits.min(widest));
        assert_eq!(plan.emit(mapfuse::Emit::Asm).unwrap().contains("zmm"), bits.min(widest) == 512);
    }
    assert_eq!(plan("tanh(a)*b", Options::default()).vector_bits().unwrap(), widest);
    assert_eq!(plan("a + b", Options::default()).vector_bits().unwrap(), widest.min(256));
}

#[test]
fn every_cast() {
    for from in REALS {
        REALS.par_iter().for_each(|to| assert!(conforms(&format!("{to}(_1)"), &[from.into()])));
    }
}

#[test]
fn u64_compares_with_i64_exactly() {
    for op in ["<", "<=", "==", "!=", ">", ">="] {
        assert!(conforms(&format!("_1 {op} _2, _2 {op} _1"), &[DType::U64.into(), DType::I64.into()]));
    }
}

#[test]
fn integer_constants_buy_cheaper_loops_with_the_same_values() {
    let constants = [
        0,
        1,
        2,
        3,
        5,
        7,
        10,
        14,
        63,
        64,
        100,
        127,
        255,
        641,
        3600,
        65535,
        (1 << 31) - 1,
        (1 << 32) + 1,
        u64::MAX as i128 - 4,
    ];
    REALS.par_iter().filter(|dtype| !dtype.is_float() && **dtype != DType::Bool).for_each(|&dtype| {
        let mut random = Random::new(3);
        let value = |index: i64| if index < 512 { index - 256 } else { random.bits() as i64 >> random.below(64) };
        let x = array(dtype, &[3000], (0..3000).map(value));
        let (specials, least) = (special_inputs(&[dtype]).unwrap(), -1 << (8 * dtype.size() - 1));
        let texts = constants.into_iter().flat_map(|c| [c, -c]).chain([least]).map(|c| {
            format!("c = {dtype}({c}); x // c, x % c, Divide(x, c), Rem(x, c), x * c, x << c, Shr(x, c), ShrSE(x, c), x ** c")
        });
        let runs = |text: &String| [&x, &specials[0]].iter().all(|&input| all_ways_agree(text, &[input.into()]));
        let ran = texts.filter(runs).count();
        assert!(ran >= 13, "only {ran} constants fit {dtype}");
    });
}

#[test]
fn a_uniform_divisor_of_8_or_16_bits_divides_exactly() {
    [DType::I8, DType::U8, DType::I16, DType::U16].into_par_iter().for_each(|dtype| {
        // Every byte, and for 16 bits the values around each end and the middle as well.
        let around = |middle: i64, reach: i64| middle - reach..middle + reach;
        let values: Vec<_> = around(0, 128).chain(around(1 << 15, 8)).chain((0..48).map(|step| step * 1361)).collect();
        let wrapped = |shape: &[usize]| {
            let wide = array(DType::I64, shape, values.iter().copied());
            mapfuse::map(&format!("{dtype}(x)").parse().unwrap(), [&wide]).unwrap()
        };
        let (dividends, divisors) = (wrapped(&[values.len()]), wrapped(&[values.len(), 1]));
        assert!(all_ways_agree("a // b, a % b, Divide(a, b), Rem(a, b)", &[(&dividends).into(), (&divisors).into()]));
    });
}

#[test]
fn a_uniform_divisor_of_32_bits_divides_exactly() {
    let beside_powers = (0..32).flat_map(|bit| [-1, 0, 1].map(|step| (1_i64 << bit) + step));
    let divisors: Vec<_> =
        beside_powers.chain([7, 641, 3600, 715_827_883]).flat_map(|b| [b as i32, -b as i32]).collect();
    // A reciprocal's error is greatest beside the last multiples that fit.
    let last_multiples = |&b: &i32| [i32::MAX, i32::MIN].map(|end| end - end.checked_rem(b).unwrap_or(0));
    let beside = |multiple: i32| [-1, 0, 1].map(|step| multiple.wrapping_add(step));
    let dividends: Vec<_> = divisors.iter().flat_map(last_multiples).flat_map(beside).collect();
    let column = array(DType::I32, &[divisors.len(), 1], divisors.iter().copied());
    assert!(all_ways_agree("a // b, a % b, Divide(a, b), Rem(a, b)", &[(&dividends).into(), (&column).into()]));
}

#[test]
fn a_constant_exponent_gives_the_bits_of_a_run_time_one() {
    for dtype in [DType::F16, DType::F32, DType::F64] {
        for x in [special_inputs(&[dtype]).unwrap().remove(0), random_array(&mut Random::new(4), dtype, &[999])] {
            for exponent in [
                0.0,
                1.0,
                2.0,
                3.0,
                4.0,
                5.0,
                -1.0,
                -2.0,
                -3.0,
                0.5,
                -0.5,
                2.4,
                16.0,
                17.0,
                -33.5,
                1e30,
                f64::INFINITY,
                f64::NAN,
            ] {
                let text = format!("x ** {}", mapfuse::Scalar::from(exponent));
                assert!(all_ways_agree(&text, &[(&x).into()]));
                let passed = evaluate("x ** y", [Input::from(&x), exponent.into()]).unwrap();
                assert_same(&[passed], &[evaluate(&text, [&x]).unwrap()], &text);
            }
        }
    }
}

#[test]
fn a_loop_made_for_one_exponent_gives_the_bits_of_the_general_one() {
    REALS.par_iter().filter(|&&dtype| dtype != DType::Bool).for_each(|&dtype| {
        let (specials, random) = (special_inputs(&[dtype]).unwrap(), random_array(&mut Random::new(4), dtype, &[999]));
        let values: Vec<_> = specials[0].scalars().chain(random.scalars()).collect();
        let x = array(dtype, &[values.len()], values);
        for exponent in [-9.0, -8.0, -3.0, -1.0, 0.5, 1.0, 2.0, 3.0, 4.0, 7.0, 8.0] {
            let (y, power) = (array(dtype, &[], [exponent]), if exponent < 0.0 { "Pow(x, y)" } else { "x ** y" });
            assert!(all_ways_agree(power, &[(&x).into(), (&y).into()]));
            let reversed: Vec<_> = y.as_bytes().iter().rev().copied().collect();
            let repeated = View::from_bytes(&reversed, dtype).unwrap().byte_swapped().strided(0, x.shape(), &[0]);
            assert!(all_ways_agree(&format!("{power} + y"), &[(&x).into(), repeated.unwrap().into()]));
        }
    });
    let (x, column) = (array(DType::F32, &[3, 64], [3.0; 192]), array(DType::F32, &[3, 1], [2.0, 3.0, 4.0]));
    assert_eq!(shown(&evaluate("max(x ** y, axis=1)", [&x, &column]).unwrap()), "f32 9.0 27.0 81.0");
    assert_eq!(evaluate("x ** y", [&x, &column]).unwrap().get(191), Some(81.0_f32.into()));
}

#[test]
fn a_hard_neighbour_changes_no_bits() {
    for (text, arity) in calls() {
        for dtype in [DType::F32, DType::F64] {
            let mut random = Random::new(5);
            let tame: Vec<Vec<f64>> =
                (0..arity).map(|_| (0..600).map(|_| random.between(0.01, 3.0)).collect()).collect();
            let run = |hard: Option<f64>| {
                let spoil = |values: &Vec<f64>| {
                    array(
                        dtype,
                        &[600],
                        values
                            .iter()
                            .enumerate()
                            .map(|(index, &value)| hard.filter(|_| index % 3 == 0).unwrap_or(value)),
                    )
                };
                let mut arrays: Vec<_> = tame.iter().map(|values| array(dtype, &[600], values.clone())).collect();
                arrays[0] = spoil(&tame[0]);
                let result = unless_refused(evaluate(&text, &arrays))?;
                Some(array(
                    result.dtype(),
                    &[400],
                    result.scalars().enumerate().filter(|(index, _)| index % 3 != 0).map(|(_, value)| value),
                ))
            };
            for hard in [0.0, -1e30, 1e30, 1e-42, f64::INFINITY, f64::NAN] {
                assert_same(run(Some(hard)).as_slice(), run(None).as_slice(), &(&text, hard));
            }
        }
    }
}

#[test]
fn halves_round_once_from_every_f32_near_a_tie() {
    for half in [DType::F16, DType::BF16] {
        let all = array(half, &[1 << 16], (0..1 << 16).map(|bits| mapfuse::Scalar::from_bits(half, bits)));
        let ties = "low = f64(x); tie = (low + f64(nextafter(x, inf))) / 2; ";
        let casts = [
            "tie",
            "f32(tie)",
            "nextafter(tie, 0)",
            "nextafter(tie, inf)",
            "nextafter(f32(tie), 0)",
            "nextafter(f32(tie), inf)",
        ];
        assert!(all_ways_agree(
            &(ties.to_owned() + &casts.map(|value| format!("{half}({value})")).join(", ")),
            &[(&all).into()]
        ));
    }
}
