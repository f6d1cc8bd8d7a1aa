//! Runs every op's loops on CPUs that this machine may not have, and demands the bits of its own 128-bit loops.
//!
//!     cargo test --test emulators -- --ignored avx512     # needs Debian's bochs, bochs-term and vgabios
//!     cargo test --all-features --test emulators -- --ignored aarch64    # needs qemu-user and gcc-aarch64-linux-gnu

#![allow(dead_code, reason = "the suite uses the rest of its helpers")]

#[path = "../support/agreement.rs"]
mod agreement;
mod jobs;
#[path = "../support/programs.rs"]
mod programs;
#[path = "../support/random.rs"]
mod random;

use std::f64::consts::PI;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use mapfuse::{DType, Scalar};

use jobs::{Job, Jobs};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulators");
const PI_IN_F16: f32 = 3.140625;

/// Runs a command whose words hold no spaces, in a folder that has a copy of the sources.
fn run(folder: &Path, command: &str) -> Output {
    let words: Vec<_> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).env("TERM", "xterm").output();
    output.unwrap_or_else(|error| panic!("{} can't be run: {error}", words[0]))
}

fn succeed(folder: &Path, command: &str) -> Vec<u8> {
    let output = run(folder, command);
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn folder_with(jobs: &Jobs) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for source in fs::read_dir(SOURCES).unwrap().map(Result::unwrap) {
        fs::copy(source.path(), folder.path().join(source.file_name())).unwrap();
    }
    fs::write(folder.path().join("jobs"), &jobs.image).unwrap();
    folder
}

#[test]
#[ignore = "needs qemu and a C compiler for Arm"]
fn every_op_gives_the_same_bits_on_aarch64() {
    let jobs = Jobs::of_every_op("aarch64", 128);
    let folder = folder_with(&jobs);
    succeed(folder.path(), "aarch64-linux-gnu-gcc -O1 -static linux.c loader.c -lm -o loader");
    // After a crash, the results show which job didn't end.
    jobs.check(&run(folder.path(), "qemu-aarch64 loader").stdout, |_, _, _, _| false);
}

#[test]
#[ignore = "needs Bochs"]
fn every_op_gives_the_same_bits_with_avx512() {
    let jobs = Jobs::of_every_op("x86-64-v4", 512);
    let folder = folder_with(&jobs);
    let bare = "-O1 -ffreestanding -nostdlib -static -fno-pic -fno-stack-protector -Wl,--build-id=none";
    succeed(folder.path(), &format!("gcc {bare} -DIMAGE_BYTES={} -T rom.ld rom.S loader.c -o rom", jobs.image.len()));
    // Debian's Bochs starts in its debugger, and survives SIGTERM.
    fs::write(folder.path().join("commands"), "continue\nquit\n").unwrap();
    let bochs = run(folder.path(), "timeout --signal=KILL 900 bochs -q -f bochsrc -rc commands");
    let Ok(results) = fs::read(folder.path().join("results")) else {
        panic!("Bochs gave nothing: {}", String::from_utf8_lossy(&bochs.stderr));
    };
    jobs.check(&results, is_a_fault_of_bochs);

    // A real CPU shows that those faults are the emulator's.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vl") {
        succeed(folder.path(), "gcc -O1 linux.c loader.c -lm -o loader");
        jobs.check(&succeed(folder.path(), "env ./loader"), |_, _, _, _| false);
    }
}

/// Bochs 2.7 gets three conversions wrong. `vcvtps2ph` rounds ties away from zero, `vcvtudq2ps` ignores the last bit of
/// a number past 2³¹, and `vcvttpd2uqq`, which 64-bit division uses too, overflows from 2⁶³ on. Its fused
/// multiply-add gives 0 for an `f64` result under 2⁻⁶² of the addend, which the sine of a whole multiple of π can meet.
fn is_a_fault_of_bochs(job: &Job, index: usize, found: Scalar, expected: Scalar) -> bool {
    let first = || job.arguments[0].scalars().nth(index).unwrap();
    let is_one_of = |calls: &[&str]| calls.iter().any(|call| job.text.starts_with(call));
    match expected.dtype() {
        DType::F16 if is_one_of(&["sinc("]) && is_a_tie_in_f16(PI_IN_F16 * first().to_f64() as f32) => true,
        DType::F64 if is_one_of(&["sinc("]) => {
            let angle = PI * first().to_f64();
            let rest = PI.mul_add(first().to_f64(), -angle);
            rest != 0.0 && rest.abs() < angle.abs() * 2_f64.powi(-62)
        }
        DType::F16 => found.ulps_from(expected) == 1,
        DType::F32 if is_one_of(&["f32("]) => first().dtype() == DType::U32 && found.ulps_from(expected) == 1,
        DType::U64 if is_one_of(&["u64(", "Divide(", "floor_divide(", "mod(", "fmod("]) => {
            first().to_f64() >= 2_f64.powi(63)
        }
        _ => false,
    }
}

/// An `f32` has 13 more bits than an `f16`.
fn is_a_tie_in_f16(value: f32) -> bool {
    value.to_bits() % (1 << 13) == 1 << 12
}
