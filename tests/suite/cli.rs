//! The command line, as a user runs it. `MAPFUSE_TEST_RUNNER` names an emulator to start it through.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

struct Folder(TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn files(&self) -> usize {
        std::fs::read_dir(self.0.path()).unwrap().count()
    }

    fn command(&self, args: &[&str]) -> Command {
        let runner = std::env::var("MAPFUSE_TEST_RUNNER").unwrap_or_default();
        let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_mapfuse")]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(args)
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn feed(&self, args: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        Ran {
            status: output.status.code(),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    fn ok(&self, args: &[&str]) -> String {
        let ran = self.feed(args, b"");
        assert_eq!((ran.status, &*ran.err), (Some(0), ""), "{args:?}: {}", ran.out);
        ran.out
    }

    fn json(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// It must exit with 2, say these words, and leave no file.
    #[track_caller]
    fn refuses(&self, args: &[&str], words: &str) {
        let (before, ran) = (self.files(), self.feed(args, b""));
        assert!(ran.status == Some(2) && ran.err.contains(words) && ran.out.is_empty(), "{args:?}: {ran:?}");
        assert_eq!(self.files(), before);
    }
}

fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "{{'descr': {descr}, 'fortran_order': {}, 'shape': {shape}, }}",
        if is_fortran { "True" } else { "False" }
    );
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{header:<117}\n").as_bytes(), data].concat()
}

fn npz(method: zip::CompressionMethod, members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default().compression_method(method))
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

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
fn run_reads_every_layout_and_writes_over_its_input() {
    let folder = Folder::new();
    folder.write("x.npy", npy("'>i2'", true, "(2, 2)", &[0, 1, 0, 2, 0, 3, 1, 0]));
    folder.write("zero.npy", npy("'<f4'", false, "()", &2.5_f32.to_le_bytes()));
    folder.write("empty.npy", npy("'<f8'", false, "(0, 3)", &[]));
    assert_eq!(folder.ok(&["run", "z*2, e, sum(e, axis=0)", "z=zero.npy", "e=empty.npy"]), "5.0\n[]\n[0.0 0.0 0.0]\n");
    folder.ok(&["run", "x + 1, x > 2", "x=x.npy", "-o", "x.npy", "-o", "flags.npy"]);
    assert_eq!(folder.read("x.npy"), npy("'<i2'", false, "(2, 2)", &[2, 0, 4, 0, 3, 0, 1, 1]));
    assert_eq!(folder.read("flags.npy"), npy("'|b1'", false, "(2, 2)", &[0, 1, 0, 1]));
}

#[test]
fn run_takes_the_members_of_an_archive_by_name() {
    let folder = Folder::new();
    let members = [
        ("b", npy("'|u1'", false, "(2,)", &[1, 2])),
        ("notes", npy("'|O'", false, "()", b"")),
        ("a", npy("'|i1'", false, "(2,)", &[9, 9])),
    ];
    for method in [zip::CompressionMethod::Stored, zip::CompressionMethod::Deflated] {
        folder.write("data.npz", npz(method, &members));
        assert_eq!(folder.ok(&["run", "(a - b) * k", "data.npz", "k=2"]), "[16 14]\n");
        folder.refuses(&["run", "notes", "data.npz"], "object");
        folder.refuses(&["run", "a + c", "data.npz"], "`c`");
        folder.refuses(&["run", "a", "data.npz", "a=1"], "given twice");
        folder.write("huge.npz", npz(method, &[("a", npy("'<f8'", false, "(1000000000000,)", &[]))]));
        folder.refuses(&["run", "a", "huge.npz"], "truncated");
    }
}

#[test]
fn bad_input_is_named_and_leaves_nothing() {
    let folder = Folder::new();
    let files = [
        (npy("'<f4'", false, "(3,)", &[0; 11]), "truncated"),
        (npy("'<f4'", false, "(3,)", &[])[..40].to_vec(), "truncated"),
        (npy("'<f8'", false, "(4000000000000, 4000000000000)", &[]), "truncated"),
        (npy("'<c8'", false, "()", &[0; 8]), "complex"),
        (npy("'<M8[s]'", false, "()", &[0; 8]), "datetime"),
        (npy("[('a', '<f4'), ('b', '<f4')]", false, "()", &[0; 8]), "structured"),
        (npy("'|V2'", false, "()", &[0; 2]), "cast it"),
        (npy("'<f4'", false, "(-1,)", &[]), "malformed"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "limit"),
        (b"1,2,3\n".to_vec(), "isn't a .npy"),
        (Vec::new(), "isn't a .npy"),
    ];
    for (bytes, words) in files {
        folder.write("x.npy", bytes);
        folder.refuses(&["run", "x", "x.npy", "-o", "out.npy"], words);
    }
    folder.write("out.npy", "old");
    let calls: [(&[&str], &str); 13] = [
        (&["a +* b", "1", "2"], "a +* b\n  |    ^"),
        (&["alpah", "alpha=1"], "did you mean `alpha`"),
        (&["a & b", "1.5,2", "1"], "takes integers"),
        (&["a + b", "1,2", "1,2,3"], "2 from `a` and 3 from `b`"),
        (&["a", "missing.npy"], "missing.npy"),
        (&["@missing.txt"], "missing.txt"),
        (&["a", "a=1", "a=2"], "given twice"),
        (&["a", "f32:5"], "needs values"),
        (&["a, a", "1"], "2 outputs"),
        (&["a, a", "1", "-o", "./out.npy"], "two outputs"),
        (&["bf16(a)", "1,2"], "cast the result"),
        (&["min(a, axis=3)", "1,2"], "axis 3"),
        (&["a", "1", "--vector-bits", "1024"], "128, 256 or 512"),
    ];
    for (args, words) in calls {
        folder.refuses(&[&["run"], args, &["-o", "out.npy"]].concat(), words);
    }
    folder.refuses(&["run", "a", "1", "-o", "."], "regular file");
    assert_eq!(folder.read("out.npy"), b"old");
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
        (good.replace("[1, 2]", "[1]"), "don't fill"),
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
        ["max(x, axis=-1, keepdims=True)", "sum(exp(x - s1), axis=-1, keepdims=True)", "exp(x - s1) / s2"]
    );
    assert_eq!(&field("codelet"), report["codelets"].as_array().unwrap());
    assert_eq!(field("runs_in_blocks"), [true; 3]);
    let text = folder.ok(&["explain", softmax, "f32:4096x256"]);
    assert!(
        text.contains("3. out1 = exp(x - s1) / s2")
            && text.contains("stages 1 to 3 run block by block")
            && text.contains("computed once"),
        "{text}"
    );
    assert!(!folder.ok(&["explain", &softmax.replace("axis=1", "axis=0"), "f32:4096x256"]).contains("block by block"));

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

#[cfg(unix)]
#[test]
#[expect(unsafe_code, reason = "sends signals")]
fn a_signal_removes_the_unfinished_files() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    let folder = Folder::new();
    folder.write("old.npy", "kept");
    // A column and a row of a million elements make a sum that would take an hour.
    for (name, shape) in [("column.npy", "(1000000, 1)"), ("row.npy", "(1000000,)")] {
        let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}\n");
        folder.write(
            name,
            [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &[1; 1_000_000]].concat(),
        );
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let mut command =
            folder.command(&["run", "sum(sin(a*b)), b", "column.npy", "row.npy", "-o", "old.npy", "-o", "new.npy"]);
        // SAFETY: `signal` may be called between fork and exec. Whoever started the tests may have had it ignored.
        unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal, libc::SIG_DFL))) };
        let mut child = command.spawn().unwrap();
        while folder.files() < 5 {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        // SAFETY: the process is our child, and hasn't been waited for.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!((folder.files(), folder.read("old.npy")), (3, b"kept".into()));
    }
}
