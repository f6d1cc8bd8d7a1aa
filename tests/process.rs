//! Living in a host's process: forks, floating-point modes and pinned threads.
//!
//! Each test is about what a first call leaves behind, so it starts this program again and runs there alone.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "forks, pins threads and sets the floating-point mode")]

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mapfuse::{DType, Kernel, Options, Signature};

fn in_fresh_processes(count: usize, test: fn()) {
    if std::env::var_os("MAPFUSE_TEST_IS_FRESH").is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    for _ in 0..count {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([&name, "--exact"]).env("MAPFUSE_TEST_IS_FRESH", "1").env_remove("MAPFUSE_NUM_THREADS");
        let output = command.output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    }
}

/// Compiles a program that is new for each `number`, and runs it on two threads.
fn compile_and_run(number: i64) -> bool {
    let (expr, x) = (format!("sum(x*x // 3 + {number})").parse().unwrap(), vec![3_i64; 100_000]);
    let inputs = [(&x).into()];
    let sums = Kernel::cached(&expr, &inputs, &Options::default().threads(2)).unwrap().map(&inputs).unwrap();
    sums[0].as_slice::<i64>().unwrap() == [100_000 * (3 + number)]
}

/// Whether a child does `work` rightly. One that is stuck is ended by its alarm.
fn child_does(work: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child runs only mapfuse, which is what is tested, and leaves without unwinding or cleaning up.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let is_right = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(false);
            libc::_exit(i32::from(!is_right));
        }
        let mut status = -1;
        child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[test]
fn a_thousand_forks_beside_threads_that_compile_and_run() {
    in_fresh_processes(100, || {
        let is_over = &AtomicBool::new(false);
        let finished = std::thread::scope(|scope| {
            for thread in 1..=2 {
                let numbers = (thread * 1_000_000..).take_while(|_| !is_over.load(Relaxed));
                scope.spawn(|| numbers.for_each(|number| assert!(compile_and_run(number))));
            }
            // The first fork falls somewhere in the threads' first calls.
            std::thread::sleep(std::time::Duration::from_micros(u64::from(std::process::id()) * 7919 % 1500));
            let finished = (0..10).filter(|&number| child_does(|| compile_and_run(number))).count();
            is_over.store(true, Relaxed);
            finished
        });
        assert_eq!(finished, 10);
    });
}

fn swap_float_mode(mode: u32) -> u32 {
    let mut old = 0;
    // SAFETY: the instructions touch only these two words, and the test computes nothing itself in the other mode.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode) };
    old
}

#[test]
fn a_callers_float_mode_changes_no_bit_and_is_given_back() {
    in_fresh_processes(1, || {
        const FLUSH_AND_ROUND_UP: u32 = 0x1F80 | 0x8040 | 0x4000;
        let x: Vec<_> = (0..4_000_000).map(|bits| f32::from_bits(bits * 4 + 1)).collect();
        let expected: Vec<_> = x.iter().map(|x| (x * (0.7_f32 / 3.0)).to_bits()).collect();
        let run = || {
            let (expr, inputs) = ("x * (f32(0.7) / 3)".parse().unwrap(), [(&x).into()]);
            Kernel::cached(&expr, &inputs, &Options::default().threads(4)).unwrap().map(&inputs).unwrap().remove(0)
        };
        let usual = swap_float_mode(FLUSH_AND_ROUND_UP);
        let first = run();
        assert_eq!(swap_float_mode(usual) & !0x3F, FLUSH_AND_ROUND_UP);
        for result in [first, run(), run()] {
            assert!(result.as_slice::<f32>().unwrap().iter().map(|value| value.to_bits()).eq(expected.iter().copied()));
        }
    });
}

fn allowed_cpus(task: &str) -> String {
    let status = std::fs::read_to_string(format!("{task}/status")).unwrap();
    status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().into()
}

#[test]
fn a_pinned_caller_doesnt_pin_the_pool() {
    in_fresh_processes(1, || {
        let (all, count) = (allowed_cpus("/proc/self"), std::thread::available_parallelism().unwrap().get());
        let pinned_call = || {
            // SAFETY: the set is plain bits, and has the size that the call is given.
            unsafe {
                let mut one: libc::cpu_set_t = std::mem::zeroed();
                libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
                assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
            }
            let pinned = allowed_cpus("/proc/thread-self");
            assert!(compile_and_run(1));
            assert_eq!((mapfuse::num_threads(), allowed_cpus("/proc/thread-self")), (count, pinned));
        };
        std::thread::scope(|scope| scope.spawn(pinned_call).join().unwrap());
        // A thread names itself once it has started.
        let is_helper =
            |task: &String| std::fs::read_to_string(format!("{task}/comm")).is_ok_and(|name| name == "mapfuse-0\n");
        let tasks =
            || std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path().display().to_string());
        let helper = (0..100_000).find_map(|_| tasks().find(is_helper)).unwrap();
        assert_eq!(allowed_cpus(&helper), all);
    });
}

#[test]
fn a_frame_of_several_pages_is_probed() {
    // All 60 values are alive at once, and so are spilled.
    let values: String = (0..60).map(|step| format!("t{step} = x + {step}.5; ")).collect();
    let joined = |op| (0..60).map(|step| format!("t{step}")).collect::<Vec<_>>().join(op);
    let expr = format!("{values}({}) / ({})", joined(" + "), joined(" * ")).parse().unwrap();
    let signature = Signature::new([DType::F64]);
    let listing = mapfuse::explain(&expr, &signature, &Options::default()).unwrap().emit(mapfuse::Emit::Asm).unwrap();
    let steps = listing.lines().filter_map(|line| line.split_once("sub rsp, 0x"));
    let steps: Vec<_> = steps.map(|(_, bytes)| usize::from_str_radix(bytes, 16).unwrap()).collect();
    assert!(steps.iter().all(|&bytes| bytes <= 4096) && steps.iter().sum::<usize>() > 3000, "{steps:?}");
    assert!(Kernel::compile(&expr, &signature, &Options::default()).unwrap().verify().unwrap().passed());
}
