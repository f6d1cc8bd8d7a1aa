//! Complex numbers, dates and durations in every way, in names, and through the Rust API. The Python tests compare
//! their values with NumPy's.

use mapfuse::TimeUnit::{Days, Generic, Hours, Months, Nanoseconds, Seconds, Years};
use mapfuse::{Array, DType, ErrorKind, Fusion, Input, InputType, Options, Scalar, Signature, View, demangle};
use rayon::prelude::*;

use crate::agreement::{all_ways_agree, unless_refused};
use crate::conformance::{calls, conforms};
use crate::programs::REALS;
use crate::random::Random;
use crate::{array, evaluate, shown};

const COMPLEX: [DType; 2] = [DType::C64, DType::C128];

fn times() -> [DType; 4] {
    [DType::datetime(Months), DType::datetime(Seconds), DType::timedelta(Years), DType::timedelta(Hours)]
}

fn parsed(dtype: DType, texts: &str) -> Array {
    let values: Vec<_> = texts.split(' ').map(|text| Scalar::from_text(dtype, text).unwrap()).collect();
    array(dtype, &[values.len()], values)
}

#[test]
fn every_op_on_the_new_dtypes() {
    let [date, duration] = [DType::datetime(Days), DType::timedelta(Seconds)];
    for (dtype, least) in [(DType::C64, 63), (DType::C128, 63), (date, 24), (duration, 32)] {
        let takes = |(text, arity): &&(String, usize)| conforms(text, &vec![InputType::slice(dtype); *arity]);
        let taken = calls().par_iter().filter(takes).count();
        assert!(taken >= least, "only {taken} functions take {dtype}");
    }
}

#[test]
fn uniform_weak_and_mixed_operands() {
    let partners = [
        InputType::array(DType::C64, &[]),
        InputType::array(DType::C128, &[]),
        InputType::weak(DType::C128),
        InputType::weak(DType::F64),
        DType::U8.into(),
        DType::F64.into(),
    ];
    partners.par_iter().for_each(|partner| {
        for dtype in [DType::C64, DType::C128, DType::F32] {
            assert!(conforms(
                "_1*_2 - _2/_1, _1 < _2, where(_1, _2, 1j), exp(_2), _2",
                &[dtype.into(), partner.clone()]
            ));
        }
    });
    for partner in [DType::I16, DType::F32, DType::F64] {
        assert!(conforms("_1*_2, _1/_2", &[DType::timedelta(Hours).into(), partner.into()]));
    }
    times().par_iter().for_each(|&dtype| {
        assert!(conforms("_1 + _2", &[DType::datetime(Years).into(), InputType::array(DType::timedelta(Days), &[])]));
        assert!(conforms("_1 - _2, _1 > _2", &[dtype.into(), InputType::array(dtype, &[])]));
    });
}

#[test]
fn every_cast_of_the_new_dtypes() {
    let all: Vec<_> = REALS.iter().copied().chain(COMPLEX).chain(times()).collect();
    COMPLEX.into_iter().chain(times()).par_bridge().for_each(|new| {
        for &other in &all {
            let is_date = |dtype: DType| dtype.name().starts_with("datetime");
            for (from, to) in [(new, other), (other, new)] {
                let changes_kind = from.is_complex() || from.time_unit().is_some() && is_date(from) != is_date(to);
                let is_refused = to.time_unit().is_some() && changes_kind;
                assert_eq!(conforms(&format!("_1.astype('{to}')"), &[from.into()]), !is_refused, "{from} to {to}");
            }
        }
    });
}

#[test]
fn reductions_agree_in_every_way() {
    let shapes: [&[usize]; 4] = [&[1], &[1100], &[70, 3], &[37, 67]];
    shapes.par_iter().for_each(|shape| {
        let mut random = Random::new(7);
        let mut draw = |dtype: DType| {
            let mut value = |_| match dtype.is_complex() {
                true => Scalar::from_parts(dtype, random.between(0.9, 1.1), random.between(-0.2, 0.2)),
                false => Scalar::from(if random.below(50) == 0 { i64::MIN } else { random.bits() as i64 >> 20 }),
            };
            array(dtype, shape, (0..shape.iter().product()).map(&mut value))
        };
        let on_complex = ["sum", "prod", "mean", "std", "nanprod", "max", "nanmin"];
        let cases = [
            (draw(DType::C64), &on_complex[..]),
            (draw(DType::C128), &on_complex[..]),
            (draw(DType::timedelta(Seconds)), &["sum", "mean", "min", "max", "nanmin", "nanmax"][..]),
        ];
        for (values, names) in &cases {
            for name in *names {
                let text = format!("{name}(x), {name}(x, axis=0), x - {name}(x, axis=-1, keepdims=True)");
                assert!(all_ways_agree(&text, &[values.into()]), "{text}");
            }
        }
    });
}

#[test]
fn names_demangle_to_programs_with_the_same_names() {
    let options = Options::default().fusion(Fusion::Always);
    let others = ["prod(_1)", "_1 < '1994-01'", "datetime64(_1, 'Y')", "_1*2.5, -_1", "_1 + timedelta64(5)"];
    let texts: Vec<_> = calls().into_iter().chain(others.map(|text| (text.to_owned(), 1))).collect();
    let mut whole = 0;
    for ((text, arity), dtype) in
        texts.iter().flat_map(|call| COMPLEX.into_iter().chain(times()).map(move |dtype| (call, dtype)))
    {
        let Some(plan) =
            unless_refused(mapfuse::explain(&text.parse().unwrap(), &Signature::new(vec![dtype; *arity]), &options))
        else {
            continue;
        };
        for name in plan.codelets(false) {
            let read = demangle(&name).unwrap_or_else(|error| panic!("{text} on {dtype}: {name}: {error}"));
            let Some(program) = read.program else {
                assert!(text.to_lowercase().starts_with("pow"), "the name of {text} on {dtype} is cut");
                continue;
            };
            let again = mapfuse::explain(&program.to_string().parse().unwrap(), &read.signature, &options).unwrap();
            assert_eq!(again.codelets(false), [name], "{text} on {dtype}: {program}");
            whole += 1;
        }
    }
    assert!(whole > 200, "{whole}");
    for wrong in
        ["ADDu_kept1_float_1__d000", "KEEPu_NEGATEu_kept1_d_d000", "NEGATEu_kept0_d000", "NEGATEu_date_x_1__d000"]
    {
        assert_eq!(demangle(wrong).unwrap_err().kind(), ErrorKind::Syntax, "{wrong}");
    }
}

#[test]
fn values_are_read_as_they_are_shown() {
    let cases = [
        (DType::C64, "1.5-2.0j -0.0+0.1j inf+nanj"),
        (DType::datetime(Days), "1994-01-31 NaT 2000-02-29 0001-01-01"),
        (DType::datetime(Nanoseconds), "1969-12-31T23:59:59.999999999"),
        (DType::timedelta(Hours), "90h -1h NaT"),
    ];
    for (dtype, texts) in cases {
        assert_eq!(shown(&parsed(dtype, texts)), format!("{dtype} {texts}"));
    }
    for wrong in ["1900-02-29", "19940131", "31-01-1994", "1994-13", "1994-01-31T24", "1994-01-31T10:00", "", "é"] {
        assert!(Scalar::from_text(DType::datetime(Days), wrong).is_err(), "{wrong}");
    }
    assert_eq!(
        Scalar::from_text(DType::datetime(Generic), "1994-01-01T00:30+01:00").unwrap().to_string(),
        "1993-12-31T23:30"
    );
}

#[test]
fn programs_on_ticks_that_a_host_holds() {
    let ticks = [8765_i64, 8766, i64::MIN];
    let days = || View::from_bytes(bytemuck::cast_slice(&ticks), DType::datetime(Days)).unwrap();
    assert_eq!(shown(&evaluate("day >= '1994-01-01'", [days()]).unwrap()), "bool False True False");
    let later = evaluate("day + timedelta64(36, 'h')", [days()]).unwrap();
    assert_eq!(shown(&later), "datetime64[h] 1994-01-01T12 1994-01-02T12 NaT");
    let error = evaluate("1 + (day + day)", [days()]).unwrap_err();
    assert_eq!((error.to_string().as_str(), error.span()), ("`+` has no meaning for a date and a date", Some(5..14)));
}

#[cfg(feature = "num-complex")]
#[test]
fn num_complexs_numbers_are_elements_and_plain_numbers() {
    use num_complex::Complex;
    let z = [Complex::new(1_f32, 2.0), Complex::new(0.0, -1.0)];
    let turned = evaluate("z * k", [Input::from(&z), Complex::new(0.0, 2.0).into()]).unwrap();
    assert_eq!(turned.as_slice::<Complex<f32>>().unwrap(), [Complex::new(-4.0, 2.0), Complex::new(2.0, 0.0)]);
}

#[test]
fn functions_count_toward_the_limit_as_they_are_spelled_out() {
    let text = "z = _1\n".to_owned() + &"z = arcsin(z)\n".repeat(5000) + "z";
    let error = evaluate(&text, [Input::from(&parsed(DType::C64, "1j 2"))]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
