//! The fusion decision, and names there and back.

use mapfuse::{DType, Fusion, InputType, Options, Signature};

use crate::agreement::unless_refused;
use crate::programs::{Programs, REALS};
use crate::random::Random;

fn plan(text: &str, inputs: &[(DType, &[usize])], options: Options) -> mapfuse::Result<mapfuse::Explanation> {
    mapfuse::explain(
        &text.parse()?,
        &Signature::new(inputs.iter().map(|&(dtype, shape)| InputType::array(dtype, shape))),
        &options,
    )
}

fn name(text: &str, inputs: &[(DType, &[usize])]) -> String {
    plan(text, inputs, Options::default().fusion(Fusion::Always)).unwrap().codelets(false).join("\n")
}

#[test]
fn decisions_on_single_elements_are_poplibs() {
    let times =
        |constants: &[&str]| constants.iter().map(|constant| format!("Mul(_1, {constant})")).collect::<Vec<_>>();
    let plain = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect::<Vec<_>>();
    let table = [
        (DType::F32, times(&["0.0", "0.5", "-2.0"]), times(&["4.0", "100.0"])),
        (DType::F32, Vec::new(), plain(&["IsNaN(_1)", "IsInf(_1)", "IsNaN(Mul(_1, nan))", "IsInf(Mul(_1, inf))"])),
        (
            DType::F32,
            plain(&["Add(_1, _1)", "Sub(_1, _1)", "Mul(_1, _1)", "Equal(_1, _1)"]),
            plain(&["Divide(_1, _1)"]),
        ),
        (DType::F16, times(&["0.5", "-2.0"]), times(&["4.0", "100.0"])),
        (DType::U32, times(&["0", "2"]), times(&["4", "100"])),
        (DType::I32, times(&["0", "-1", "2"]), times(&["4", "100"])),
    ];
    let mut decisions = 0;
    for (dtype, fused, unfused) in table {
        for (text, codelets) in fused.iter().map(|text| (text, 1)).chain(unfused.iter().map(|text| (text, 0))) {
            assert_eq!(
                plan(text, &[(dtype, &[1][..]); 2], Options::default()).unwrap().codelets(false).len(),
                codelets,
                "{text} on {dtype}"
            );
            decisions += 1;
        }
    }
    assert_eq!(decisions, 27);
}

#[test]
fn decisions_on_arrays() {
    for (text, fused) in [
        ("x + 1", false),
        ("x // 7", true),
        ("x << 3", true),
        ("x*2 + 1", true),
        ("x, x", true),
        ("x", false),
        ("x // x", false),
    ] {
        assert_eq!(plan(text, &[(DType::I32, &[5])], Options::default()).unwrap().fused(), fused, "{text}");
    }
}

#[test]
fn names_are_spelled_as_documented() {
    let (singles, one) = ([(DType::F32, &[5][..]); 2], |dtype| [(dtype, &[1][..])]);
    assert_eq!(
        name("Add(Sub(Add(_1, _2), _1), _2)", &singles),
        "ADDu_SUBTRACTu_ADDu_float_1__float_2__d_float_1__d_float_2__d0000"
    );
    for (constant, spelled) in [("0.5", "0z5f"), ("-2", "m2zf"), ("1e10", "1ep10zf"), ("1e-8", "9z99999994em09f")] {
        assert_eq!(name(&format!("x + {constant}"), &one(DType::F32)), format!("ADDu_float_1__{spelled}_d011"));
    }
    assert_eq!(name("x + 4", &one(DType::F16)), "ADDu_half_1__4_d011");
    assert_eq!(name("x + -1", &one(DType::I32)), "ADDu_int_1__m1_d011");
    assert_eq!(name("Cast(_1, HALF)", &singles), "Cast_float_1__half0000");
}

#[test]
fn poplibs_own_names_demangle() {
    let found = mapfuse::demangle("popops::map::MULTIPLYu_Cast_float_1__float_2_d100_MultiVertex").unwrap();
    assert!(found.in_place);
    assert_eq!(found.program.unwrap().to_string(), "f32(_1) * 2.0");
}

#[test]
fn names_of_earlier_releases_demangle() {
    for (name, program) in [
        ("OUTPUTSu_SUMu_double_2__all_d_SUMu_double_3__all_d_d00000", "sum(_2), sum(_3)"),
        ("DIVIDEu_EXPONENTu_SUBTRACTu_float_1__float_2__d_d_float_3__d00000", "exp(_1 - _2) / _3"),
        (
            "SUMu_EXPONENTu_SUBTRACTu_float_1__float_2__d_d_axesm1keep_d0000",
            "sum(exp(_1 - _2), axis=-1, keepdims=True)",
        ),
        ("REDUCEu_int_1__bool_2__ADDu_int_a__int_b__d_all_d0000", "reduce(_1, lambda a, b: a + b, where=_2)"),
    ] {
        assert_eq!(mapfuse::demangle(name).unwrap().program.unwrap().to_string(), program);
    }
}

#[test]
fn random_names_come_back_the_same() {
    let mut ran = 0;
    for seed in 0..20_000 {
        let (programs, mut random) = (
            Programs { with_series: seed % 3 == 0, with_iteration: seed % 11 == 0, ..Programs::new(3, true) },
            Random::new(seed),
        );
        let text = if seed % 2 == 0 { programs.text(&mut random) } else { programs.expression(&mut random, 2, 0) };
        let (shapes, in_place) =
            (random.pick(&[[&[5][..], &[5], &[]], [&[1][..]; 3], [&[4, 5], &[4, 5], &[1, 1]]]), random.below(2) == 0);
        let inputs = shapes.map(|shape| (random.pick(&REALS), shape));
        let options = Options::default().fusion(Fusion::Always).simplify(seed % 5 != 0).fast_math(seed % 7 == 0);
        let Ok([name]) = <[String; 1]>::try_from(
            unless_refused(plan(&text, &inputs, options)).map(|plan| plan.codelets(in_place)).unwrap_or_default(),
        ) else {
            continue;
        };
        assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'), "{name}");
        let found = mapfuse::demangle(&name).unwrap_or_else(|error| panic!("{text}\n{name}: {error}"));
        let Some(program) = found.program else { continue };
        let again = [true, false].map(|simplify| {
            let options = Options::default().fusion(Fusion::Always).simplify(simplify);
            mapfuse::explain(&program.to_string().parse().unwrap(), &found.signature, &options)
                .unwrap()
                .codelets(found.in_place)
                .join("\n")
        });
        // As it is read back, a step gets new flags for its faults, and takes in the constants that were its operands.
        let has_own_step = text.contains("scan(") || text.contains("c64") || text.contains("c128");
        if name.contains("SCANu") && has_own_step || name.contains("ITERATEu") {
            continue;
        }
        assert!(again.contains(&name), "{text} on {inputs:?}\n{name}\n{program}\n{again:#?}");
        ran += 1;
    }
    assert!(ran > 5000, "{ran}");
}

#[test]
fn garbage_is_an_error() {
    let good = "ADDu_float_1__0z5f_d000";
    for bad in [
        "",
        "ADD",
        "ADDu_float_1__d000",
        "ADDu_float_2__0z5f_d000",
        "ADDu_float_1__0z5f_d",
        "FOOu_float_1__d000",
        "ADDu_float_1__int_1__d000",
        "ADDu_float_1__0z5f_d000é",
    ] {
        assert!(mapfuse::demangle(bad).is_err(), "{bad}");
    }
    assert!((0..good.len()).all(|end| mapfuse::demangle(&good[..end]).is_err()));
}

#[test]
fn a_long_name_is_cut_and_ends_in_a_hash_of_the_whole() {
    let names = ["x", "x + 1"]
        .map(|start| name(&format!("x = {start}\n{}", "x = x*x + x\n".repeat(200)), &[(DType::F32, &[5])]));
    assert!(names.iter().all(|name| name.len() == 4096 && mapfuse::demangle(name).unwrap().program.is_none()));
    assert_ne!(names[0][4080..], names[1][4080..]);
}

#[test]
fn names_of_groups_and_filters_demangle() {
    for (text, last) in [
        ("sum(_1 * 2, by=_2, groups=9)", "sum(_1 * 2.0, where=True, by=_2, groups=i64(9))"),
        ("nanmax(_1, by=_2, where=_1 > 0)", "nanmax(_1, where=_1 > 0.0, by=_2, groups=i64(_4))"),
        ("(_1 + 1)[_2 > 0]", "(_1 + f64(1))[_3]"),
    ] {
        let names = name(text, &[(DType::F64, &[5]), (DType::I32, &[5])]);
        let programs: Vec<_> = names.lines().map(|name| mapfuse::demangle(name).unwrap().program.unwrap()).collect();
        assert_eq!(programs[programs.len() - 1].to_string(), last);
    }
}
