//! The command line, as a user runs it.

use std::io::Write;
use std::path::Path;

use crate::folder::{Folder, npy};

#[test]
fn run_prints_as_numpy_does() {
    let folder = Folder::new();
    assert_eq!(folder.ok(&["run", "sqrt(a*a + b*b)", "a=3,5", "b=4,12"]), "[ 5.0 13.0]\n");
    assert_eq!(folder.ok(&["run", "-_1 * _2, sum(_1)", "-1,2", "-2.5", "--threads", "1"]), "[-2.5  5.0]\n1\n");
    folder.write("x.npy", npy("'|u1'", false, "(40, 50)", &[7; 2000]));
    assert_eq!(
        folder.ok(&["run", "x", "x.npy"]),
        format!("[{0}\n {0}\n {0}\n ...\n {0}\n {0}\n {0}]\n", "[7 7 7 ... 7 7 7]")
    );
}

#[test]
fn a_missing_result_is_never_shown_as_a_number() {
    let folder = Folder::new();
    folder.refuses(&["run", "nullif(x, 2)", "x=1,2"], "may be missing");
    assert_eq!(folder.ok(&["run", "coalesce(nullif(x, 2), 9)", "x=1,2"]), "[1 9]\n");
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let (folder, cases) = (Folder::new(), include_str!("../cases/language.yaml"));
    let as_saved = |text: &str| format!("\u{feff}\r\n{}\r\n", text.replace('\n', "  \r\n"));
    folder.write("program.txt", as_saved("y = x * 2  # doubled\n\ny + 1\n"));
    assert_eq!(folder.ok(&["run", "@program.txt", "1,2"]), "[3 5]\n");
    let [clean, saved] = [cases.into(), as_saved(cases)].map(|text: String| {
        folder.write("cases.yaml", text);
        folder.ok(&["check", "cases.yaml"])
    });
    assert_eq!(clean, saved);
    folder.write("program.txt", b"\xff\xfex\0");
    folder.refuses(&["run", "@program.txt", "1"], "UTF-8");
}

#[test]
fn the_projects_case_files_pass() {
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap() {
        assert!(Folder::new().ok(&["check", entry.unwrap().path().to_str().unwrap()]).ends_with(" passed, 0 failed\n"));
    }
}

#[test]
fn check_tells_a_wrong_expectation_from_a_malformed_file() {
    let folder = Folder::new();
    let good = "description: twice\nprogram: x * 3 + x\ntests:\n  - inputs: [{dtype: f32, tensor: [1, 2], shape: [2]}]\n    outputs: [{dtype: f32, tensor: [4, 8], shape: [2]}]\n";
    let rates = "options: {fast_math: true}\ntest-error-rates: [{global-p-error: 0.001, nb-repetition: 200}]\nprogram: x / 49 * 49 * 4";
    let failures = [
        ("[4, 8]", "[4, 9]", "document 2 (twice), test 1: output 1 at position 1, index [1], is 8.0, not 9.0"),
        ("x * 3 + x", "x & 1", "refused"),
        ("description", "fused: false\ndescription", "`fused` is true"),
        ("description", "codelet: ADD\ndescription", "the codelet is ADDu_"),
        ("program: x * 3 + x", rates, "error rate 1"),
    ];
    for (old, new, words) in failures {
        folder.write("cases.yaml", format!("{good}---\n{}", good.replace(old, new)));
        let ran = folder.feed(&["check", "cases.yaml"], b"");
        assert!(ran.status == Some(1) && ran.out.contains(words), "{ran:?}");
    }
    let bomb = (1..30).fold("a0: &a0 [1, 1]\n".to_owned(), |text, level| {
        format!("{text}a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)
    });
    let malformed = [
        (good.replace("tests", "test"), "test"),
        (good.replace("[1, 2]", "[1, two]"), "`two`"),
        (good.replace("[1, 2]", "[1]"), "can't be filled"),
        (good.replace("dtype: f32, tensor: [1, 2]", "width: 8, tensor: [1, 256]"), "`256` isn't a value of u8"),
        (good.replace("dtype: f32", "width: 65"), "`width`"),
        (good.replace("description", "options: {vector_bits: 64}\ndescription"), "128, 256 or 512"),
        ("program: x\ntests: []".into(), "no test"),
        ("# nothing".into(), "no test"),
        (bomb, "cases.yaml"),
    ];
    for (text, words) in malformed {
        folder.write("cases.yaml", text);
        folder.refuses(&["check", "cases.yaml"], words);
    }
}

#[test]
fn names_go_there_and_back() {
    let folder = Folder::new();
    let name = "ADDu_SUBTRACTu_ADDu_float_1__float_2__d_float_1__d_float_2__d0000";
    assert_eq!(folder.ok(&["name", "Add(Sub(Add(_1, _2), _1), _2)", "f32:5", "f32:5"]), format!("{name}\n"));
    for args in [
        &["-x * k", "x=u16:3x4", "k=2", "--in-place"][..],
        &["sum(x*1, axis=0), max(x, axis=0)", "f64:3x4", "--no-simplify"],
    ] {
        let name = folder.ok(&[&["name"], args].concat());
        let found = folder.json(&["demangle", name.trim()]);
        let again: Vec<_> = found["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
        assert_eq!(folder.ok(&[&["name"], &again[..]].concat()), name);
    }
    let filtered =
        folder.feed(&["demangle"], format!("9% [.] popops::map::{name}.map_u0_256\r\nADDu_x Ünïcode").as_bytes());
    assert_eq!(filtered.out, "9% [.] _1 + _2 - _1 + _2.map_u0_256\r\nADDu_x Ünïcode");
    folder.refuses(&["demangle", "ADDu_float_1_"], "ADDu_float_1_");
}

#[cfg(target_os = "linux")]
#[test]
fn the_perf_map_names_each_loop() {
    let folder = Folder::new();
    let child = folder.command(&["run", "a*b + 1", "1.5,2", "3,4"]).env("MAPFUSE_PERF_MAP", "1").spawn().unwrap();
    let path = format!("/tmp/perf-{}.map", child.id());
    assert!(child.wait_with_output().unwrap().status.success());
    let map = std::fs::read(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let text = folder.feed(&["demangle"], &map).out;
    let [address, size, name] = text.lines().last().unwrap().splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
    assert!([address, size].iter().all(|number| u64::from_str_radix(number, 16).is_ok_and(|number| number > 0)));
    assert!(name.starts_with("_1 * f64(_2) + 1.0.map_"), "{name}");
}

#[test]
fn explain_and_bench_say_why_a_program_is_slow() {
    let folder = Folder::new();
    let softmax = "e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)";
    let report = folder.json(&["explain", softmax, "f32:4096x256"]);
    let field =
        |name: &str| report["stages"].as_array().unwrap().iter().map(|stage| stage[name].clone()).collect::<Vec<_>>();
    assert_eq!(
        field("program"),
        ["max(x, axis=-1, keepdims=True)", "exp(x - s1)", "sum(s2, axis=-1, keepdims=True)", "s2 / s3"]
    );
    assert_eq!(&field("codelet"), report["codelets"].as_array().unwrap());
    assert_eq!(field("runs_in_blocks"), [true; 4]);
    let text = folder.ok(&["explain", softmax, "f32:4096x256"]);
    assert!(text.contains("4. out1 = s2 / s3") && text.contains("stages 1 to 4 run block by block"), "{text}");
    // Along the outer axis no block holds `e`, and the whole of it is past the cache.
    let text = folder.ok(&["explain", &softmax.replace("axis=1", "axis=0"), "f32:4096x256"]);
    assert!(text.contains("3. out1 = exp(x - s1) / s2") && !text.contains("block by block"), "{text}");

    let slow_share = |values: &str| {
        let report = folder.json(&["bench", "sin(x)*2", &[values; 500].join(",")]);
        assert!(
            report["stages"][0]["seconds"].as_f64().unwrap() > 0.0 && report["stages"][0]["program"] == "sin(x) * 2.0"
        );
        report["stages"][0]["slow_share"].as_f64().unwrap()
    };
    assert_eq!([slow_share("0.5,5e11"), slow_share("1e200,3e200")], [0.0, 1.0]);
}

#[test]
fn explain_bench_and_verify_report_in_json() {
    let folder = Folder::new();
    let report = folder.json(&["explain", "x*1 + y*y", "u8:2x3", "f32:3"]);
    assert_eq!((&report["fused"], &report["simplified"]), (&true.into(), &"f32(x) + y * y".into()));
    assert_eq!(report["outputs"], serde_json::json!([{"dtype": "f32", "shape": [2, 3]}]));
    assert_eq!(folder.json(&["explain", "x + 1", "f32:5", "--vector-bits", "128"])["vector_bits"], 128);
    assert_eq!(folder.json(&["explain", "x + 1", "f32:5"])["codelets"], serde_json::json!([]));
    for (form, words) in [
        ("graph", "x * 1.0"),
        ("simplified", "sqrt(x)"),
        ("lanes", "Sqrt"),
        ("clif", "function"),
        ("asm", "stage 1"),
        ("dot", "digraph"),
    ] {
        assert!(folder.ok(&["explain", "sqrt(x*1)", "f32:5", "--emit", form]).contains(words), "{form}");
    }
    assert!(folder.json(&["bench", "a*b + a", "f32:1000", "f32:1000"])["fused_s"].as_f64().unwrap() > 0.0);
    let verified = folder.json(&["verify", "exp(x)", "f32:5"]);
    assert_eq!((&verified["passed"], &verified["allowed_ulps"]), (&true.into(), &1.into()));
    assert!(folder.ok(&["completions", "bash"]).contains("--vector-bits"));
}

#[test]
fn the_function_reference_is_current() {
    crate::snapshots::compare("docs/ops.md", &Folder::new().ok(&["ops"]));
}

#[test]
fn a_closed_pipe_hides_no_failed_check() {
    let folder = Folder::new();
    let wrong =
        "  - {inputs: [{dtype: u8, tensor: [1], shape: [1]}], outputs: [{dtype: u8, tensor: [2], shape: [1]}]}\n";
    // The report is longer than the buffer, so the pipe is found closed before the verdict is known.
    folder.write("bad.yaml", format!("program: x\ntests:\n{}", wrong.repeat(300)));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(folder.command(&["check", "bad.yaml"]).stdout(writer).status().unwrap().code(), Some(1));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut child = Folder::new().command(&["demangle"]).current_dir("/").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(b"text\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[cfg(target_os = "linux")]
#[test]
#[expect(unsafe_code, reason = "restricts the child")]
fn a_system_that_refuses_executable_memory_gets_an_error() {
    use std::os::unix::process::CommandExt;
    let folder = Folder::new();
    let mut command = folder.command(&["run", "a*a + 1", "1,2"]);
    // SAFETY: the closure makes one system call, which is allowed after `fork`.
    unsafe {
        command.pre_exec(|| {
            match libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN as libc::c_ulong, 0_u64, 0_u64, 0_u64) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        });
    }
    match command.output() {
        Ok(output) => assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("executable memory"),
            "{output:?}"
        ),
        // Linux before 6.3, and qemu, don't have the setting.
        Err(error) => assert_eq!(error.raw_os_error(), Some(libc::EINVAL)),
    }
}
