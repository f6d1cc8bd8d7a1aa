//! Runs every op's aarch64 loops under qemu, and demands this CPU's bits. It needs Debian's qemu-user and
//! gcc-aarch64-linux-gnu:
//!
//!     cargo test --test aarch64 -- --ignored

#![allow(dead_code, reason = "the suite uses the rest of its helpers")]

#[path = "../support/agreement.rs"]
mod agreement;
#[path = "../support/programs.rs"]
mod programs;
#[path = "../support/random.rs"]
mod random;

use std::process::Command;

use mapfuse::internal::generate_for;
use mapfuse::{Array, DType, Input, Scalar, Signature, View};

use agreement::{compile, random_array, unless_refused, ways};

/// As the loader numbers them.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Map,
    AcrossRows,
    AlongRows,
}

struct Job {
    what: String,
    /// How many bytes of its operands come back before the result, and after it.
    around: [usize; 2],
    expected: Array,
}

/// Special values, then random ones, in whole blocks. A fold gets one leaf or slab, and an operand may be `uniform`.
fn arguments(dtype: DType, arity: usize, mode: Mode, uniform: bool) -> Vec<Array> {
    let (specials, mut random) = (mapfuse::special_inputs(&vec![dtype; arity]).unwrap(), random::Random::new(10));
    let mut column = |(position, special): (usize, &Array)| {
        let shape: &[usize] = match mode {
            _ if uniform && position == 1 => &[],
            Mode::Map => &[3072],
            Mode::AcrossRows => &[12, 64],
            Mode::AlongRows => &[512],
        };
        let more = random_array(&mut random, dtype, shape);
        let values = special.scalars().take(if shape == [3072] { 2200 } else { 0 }).chain(more.scalars());
        Array::from_scalars(dtype, shape, &values.take(shape.iter().product()).collect::<Vec<Scalar>>()).unwrap()
    };
    specials.iter().enumerate().map(&mut column).collect()
}

/// Each angle with what the library's scalar helper gives for it, which the loader's C library might round otherwise.
fn helper_answers(text: &str, angles: &Array) -> Vec<u8> {
    let function = match &text[..4] {
        "sin(" => libm::sin,
        "cos(" => libm::cos,
        "tan(" => libm::tan,
        _ => return Vec::new(),
    };
    angles.scalars().map(Scalar::to_f64).flat_map(|angle| [angle, function(angle)]).flat_map(f64::to_le_bytes).collect()
}

/// Appends a job in the loader's format, if the program types and is one loop.
fn job(text: &str, arrays: &[Array], mode: Mode, stream: &mut Vec<u8>) -> Option<Job> {
    let (expr, inputs) = (text.parse().unwrap(), arrays.iter().map(Input::from).collect::<Vec<_>>());
    let expected = unless_refused(compile(&expr, &inputs, &ways()[0]))?.map(&inputs).unwrap().remove(0);
    let signature = Signature::new(inputs.iter().map(Input::input_type));
    let [tiers] = <[_; 1]>::try_from(generate_for(&expr, &signature, &ways()[0], "aarch64").unwrap()).ok()?;
    let mut operands: Vec<&[u8]> = tiers[0].arguments.iter().map(|input| arrays[input.unwrap()].as_bytes()).collect();
    let (before, blank) = (operands.concat().len(), vec![0x55; expected.as_bytes().len()]);
    operands.push(&blank);
    let lane_masks = if mode == Mode::AlongRows { &[0xFF; 32][..] } else { &[] };
    operands.extend(Some(lane_masks).filter(|masks| !masks.is_empty()));

    let words = |words: &[usize]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let (&elements, rows) = arrays[0].shape().split_last()?;
    stream.extend(words(&[elements, mode as usize, rows.iter().product(), tiers.len()]));
    tiers.iter().for_each(|code| {
        stream.extend([words(&[code.entry, code.block, code.bytes.len()]), code.bytes.clone()].concat())
    });
    let answers = helper_answers(text, &arrays[0]);
    stream.extend([words(&[answers.len()]), answers, words(&[operands.len()])].concat());
    operands.iter().for_each(|bytes| stream.extend([&words(&[bytes.len()])[..], bytes].concat()));
    Some(Job { what: format!("{text} on {arrays:?}"), around: [before, lane_masks.len()], expected })
}

#[test]
#[ignore = "needs qemu and a C compiler for Arm"]
fn every_op_gives_the_same_bits_on_aarch64() {
    let mut programs: Vec<_> = DType::ALL.iter().map(|dtype| (format!("{dtype}(_1)"), 1, Mode::Map)).collect();
    programs.extend(["_1 // 7", "_1 % -10", "_1 << 3", "_1 >> 5", "_1 ** 5"].map(|text| (text.into(), 1, Mode::Map)));
    for function in mapfuse::functions()
        .into_iter()
        .filter(|function| !["reduce", "size", "mean", "nanmean"].contains(&function.names[0]))
    {
        let arity = if function.is_reduction || function.names[0] == "round" { 1 } else { function.parameters.len() };
        let call = format!("{}({}", function.names[0], ["_1", "_2", "_3"][..arity].join(", "));
        if function.is_reduction {
            programs.push((format!("{call})"), arity, Mode::AlongRows));
            programs.push((format!("{call}, axis=0)"), arity, Mode::AcrossRows));
        } else {
            programs.push((format!("{call})"), arity, Mode::Map));
        }
    }
    let (mut jobs, mut stream) = (Vec::new(), Vec::new());
    for ((text, arity, mode), &dtype) in
        programs.iter().flat_map(|program| DType::ALL.iter().map(move |dtype| (program, dtype)))
    {
        for uniform in [false, true].into_iter().take(*arity) {
            jobs.extend(job(text, &arguments(dtype, *arity, *mode, uniform), *mode, &mut stream));
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let (loader, input) = (folder.path().join("loader"), folder.path().join("jobs"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/aarch64/loader.c");
    assert!(
        Command::new("aarch64-linux-gnu-gcc")
            .args(["-O1", "-static", source, "-lm", "-o"])
            .arg(&loader)
            .status()
            .unwrap()
            .success()
    );
    std::fs::write(&input, stream).unwrap();
    let output = Command::new("qemu-aarch64").arg(loader).stdin(std::fs::File::open(input).unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", output.status);

    let mut rest = &output.stdout[..];
    for Job { what, around, expected } in &jobs {
        let (bytes, after) = rest[around[0]..].split_at(expected.as_bytes().len());
        let found = mapfuse::map(&mapfuse::_1, [View::from_bytes(bytes, expected.dtype()).unwrap()]).unwrap();
        let off: Vec<_> = found
            .scalars()
            .zip(expected.scalars())
            .filter(|(found, expected)| found.ulps_from(*expected) > 0)
            .collect();
        assert!(off.is_empty(), "{what}: {:?}", &off[..off.len().min(5)]);
        rest = &after[around[1]..];
    }
    println!("{} loops agree", jobs.len());
    assert!(rest.is_empty() && jobs.len() > 1500);
}
