//! The files that the command line reads and writes.

use crate::folder::{Folder, npy, npz};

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
fn run_reads_and_writes_complex_numbers_and_dates() {
    let folder = Folder::new();
    folder.write("z.npy", npy("'>c8'", false, "(1,)", &[1.5_f32, -2.0].map(f32::to_be_bytes).concat()));
    folder.write("t.npy", npy("'<M8[D]'", false, "(1,)", &8766_i64.to_le_bytes()));
    folder.ok(&[
        "run",
        "z * k, t - start",
        "z=z.npy",
        "k=2j",
        "t=t.npy",
        "start=1993-12-31T23",
        "-o",
        "z.npy",
        "-o",
        "t.npy",
    ]);
    assert_eq!(folder.read("z.npy"), npy("'<c8'", false, "(1,)", &[4_f32, 3.0].map(f32::to_le_bytes).concat()));
    assert_eq!(folder.read("t.npy"), npy("'<m8[h]'", false, "(1,)", &1_i64.to_le_bytes()));
    assert_eq!(
        folder.ok(&["run", "a, b + c", "1,1e-3+2j", "1994-01,1994-02-03", "2W"]),
        "[  1.0+0.0j 0.001+2.0j]\n[1994-01-15 1994-02-17]\n"
    );
    for (value, words) in [("1994-02-30", "no date"), ("1994-01-31,90D", "`1994-01-31`"), ("1M,2D", "`1M`")] {
        folder.refuses(&["run", "a", value], words);
    }
    // A name that could only be a file's before these values existed still is one.
    folder.write("5s", npy("'|u1'", false, "()", &[7]));
    assert_eq!(folder.ok(&["run", "a", "5s"]), "7\n");
}

#[test]
fn bad_input_is_named_and_leaves_nothing() {
    let folder = Folder::new();
    let files = [
        (npy("'<f4'", false, "(3,)", &[0; 11]), "truncated"),
        (npy("'<f4'", false, "(3,)", &[])[..40].to_vec(), "truncated"),
        (npy("'<f8'", false, "(4000000000000, 4000000000000)", &[]), "truncated"),
        (npy("'<c32'", false, "()", &[0; 32]), "complex long double"),
        (npy("'<M8[25s]'", false, "()", &[0; 8]), "multiple of a time unit"),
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
        (&["a, a", "1"], "outputs is 2"),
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

#[test]
fn every_header_that_numpy_loads_is_read() {
    let folder = Folder::new();
    let doubles = [1.5_f64, 2.5].map(f64::to_le_bytes).concat();
    for (descr, shape) in
        [("'<f8'", "(2L,)"), ("'=f8'", "(2,)"), ("'f8'", "(2,)"), ("u'<d'", "(2,)"), ("\"float64\"", "( 2, )")]
    {
        folder.write("x.npy", npy(descr, false, shape, &doubles));
        assert_eq!(folder.ok(&["run", "x", "x.npy"]), "[1.5 2.5]\n", "{descr} {shape}");
    }
    for (descr, expected) in [("'u1'", "[  0 255]\n"), ("'>i1'", "[ 0 -1]\n"), ("'?'", "[False  True]\n")] {
        folder.write("x.npy", npy(descr, false, "(2,)", &[0, 255]));
        assert_eq!(folder.ok(&["run", "x", "x.npy"]), expected, "{descr}");
    }
    folder.write("x.npy", npy("'<f16'", false, "()", &[0; 16]));
    folder.refuses(&["run", "x", "x.npy"], "long double");
}

#[test]
fn a_file_is_told_by_its_first_bytes() {
    let (folder, array) = (Folder::new(), npy("'|u1'", false, "(2,)", &[1, 2]));
    folder.write("array.npz", &array);
    folder.write("archive.npy", npz(zip::CompressionMethod::Stored, &[("b", array)]));
    assert_eq!(folder.ok(&["run", "a + b", "a=array.npz", "archive.npy"]), "[2 4]\n");
    folder.write("table.csv", "a,b\n1,2\n");
    folder.write("table.parquet", "PAR1....PAR1");
    folder.refuses(&["run", "a", "table.csv"], "isn't a .npy or .npz file");
    folder.refuses(&["run", "a", "a=table.parquet"], "it is Parquet");
}

#[test]
fn any_name_reaches_its_argument_or_its_member() {
    let (folder, byte) = (Folder::new(), |value| npy("'|u1'", false, "()", &[value]));
    let members = [("band-1", byte(1)), ("\u{3bc}", byte(20)), ("_0", byte(100))];
    folder.write("data.npz", npz(zip::CompressionMethod::Stored, &members));
    assert_eq!(folder.ok(&["run", "`band-1` + \u{b5} + \u{3bc} + _0", "data.npz"]), "141\n");
    assert_eq!(folder.ok(&["run", "`lot #` - `a=b`", "`a=b`=1", "lot #=5"]), "4\n");
    assert_eq!(folder.ok(&["run", "x / n", "x=2.0", &format!("n=1{:040}", 0)]), "2e-40\n");
    folder.refuses(&["run", "_0 - _1", "10,20", "1,2"], "count from 1");
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_needs_not_be_utf8_and_a_pipe_is_never_opened() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let folder = Folder::new();
    let [program, input, output] =
        [b"\xe9.txt", b"\xe9.npy", b"\xe8.npy"].map(|name| folder.path(OsStr::from_bytes(name)));
    std::fs::write(program, "x + 1").unwrap();
    std::fs::write(input, npy("'|u1'", false, "()", &[1])).unwrap();
    let args = [&b"@\xe9.txt"[..], b"x=\xe9.npy", b"-o", b"\xe8.npy"].map(OsStr::from_bytes);
    assert!(folder.command(&["run"]).args(args).status().unwrap().success());
    assert_eq!(std::fs::read(output).unwrap(), npy("'|u1'", false, "()", &[2]));

    assert!(std::process::Command::new("mkfifo").arg(folder.path("pipe.npz")).status().unwrap().success());
    folder.refuses(&["run", "x", "pipe.npz"], "regular file");
    folder.refuses(&["run", "1", "-o", "pipe.npz"], "regular file");
}

#[test]
fn the_suffix_of_an_output_says_what_it_holds() {
    let folder = Folder::new();
    folder.ok(&["run", "u8(x), x > 1", "1,2", "-o", "all.npz"]);
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(folder.read("all.npz"))).unwrap();
    let mut second = Vec::new();
    std::io::copy(&mut archive.by_name("arr_1.npy").unwrap(), &mut second).unwrap();
    assert_eq!((archive.len(), second), (2, npy("'|b1'", false, "(2,)", &[0, 1])));
    folder.ok(&["run", "arr_0 + 1, arr_1", "all.npz", "-o", "first.npz", "-o", "flags"]);
    assert_eq!(folder.ok(&["run", "arr_0, flags", "first.npz", "flags=flags"]), "[2 3]\n[False  True]\n");
    for name in ["r.csv", "r.TSV", "r.parquet", "r.json", "r.tif", "r.bin"] {
        folder.refuses(&["run", "x", "1,2", "-o", name], ".npy and .npz");
    }
}

#[cfg(unix)]
#[test]
fn what_cp_would_refuse_is_refused_before_any_work() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    for name in ["first.npy", "locked.npy", "stdout.npy"] {
        folder.write(name, "old");
    }
    std::fs::set_permissions(folder.path("locked.npy"), PermissionsExt::from_mode(0o444)).unwrap();
    symlink("nowhere.npy", folder.path("dangling.npy")).unwrap();
    let paths = [
        ("locked.npy", "read-only"),
        ("dangling.npy", "a link to a file that doesn't exist"),
        ("newdir/", "names a folder"),
        ("newdir/.", "names a folder"),
        ("newdir/r.npy", "No such file"),
        ("first.npy/", "Not a directory"),
        (&"n".repeat(300), "too long"),
    ];
    for (path, words) in paths {
        folder.refuses(&["run", "x, x", "missing.npy", "-o", "first.npy", "-o", path], words);
    }
    let redirected = std::fs::File::options().append(true).open(folder.path("stdout.npy")).unwrap();
    let status = folder.command(&["run", "1", "-o", "/dev/stdout"]).stdout(redirected).output().unwrap().status;
    assert_eq!(status.code(), Some(2));
    assert_eq!(["first.npy", "locked.npy", "stdout.npy"].map(|name| folder.read(name)), [b"old"; 3]);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_owner_and_its_links_but_not_setuid() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let (folder, facts) = (Folder::new(), |path| {
        std::fs::metadata(path).map(|file| (file.uid(), file.gid(), file.mode() & 0o7777)).unwrap()
    });
    let path = folder.path("r.npy");
    folder.write("r.npy", "old");
    symlink("r.npy", folder.path("link.npy")).unwrap();
    // Only root may give a file away. For anyone else it stays their own.
    _ = chown(&path, Some(1234), Some(5678));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o4750)).unwrap();
    let (owner, group, _) = facts(&path);
    folder.ok(&["run", "u8(7)", "-o", "link.npy"]);
    assert_eq!(
        (facts(&path), folder.read("r.npy"), folder.files()),
        ((owner, group, 0o750), npy("'|u1'", false, "()", &[7]), 2)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_late_failure_puts_the_earlier_outputs_back() {
    use std::io::Write;

    let folder = Folder::new();
    folder.write("old.npy", "old");
    // The program is read after the paths are checked, so the run waits while the last path becomes a folder.
    let mut child =
        folder.command(&["run", "@/dev/stdin", "-o", "old.npy", "-o", "new.npy", "-o", "late.npy"]).spawn().unwrap();
    while folder.files() < 4 {
        assert_eq!(child.try_wait().unwrap(), None);
    }
    std::fs::create_dir(folder.path("late.npy")).unwrap();
    child.stdin.take().unwrap().write_all(b"1, 2, 3").unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(2));
    assert_eq!((folder.read("old.npy"), folder.files()), (b"old".into(), 2));
}

#[test]
fn no_output_costs_an_archive_its_members_or_poses_as_another_format() {
    let folder = Folder::new();
    let band = |value| npy("'|u1'", false, "(1,)", &[value]);
    let scene = npz(zip::CompressionMethod::Stored, &[("red", band(1)), ("nir", band(3))]);
    folder.write("scene.npz", &scene);
    folder.refuses(&["run", "red * 2", "scene.npz", "-o", "./scene.npz"], "members would be lost");
    folder.refuses(&["run", "red", "scene.npz", "-o", "out.tiff"], "doesn't write .tiff");
    folder.refuses(&["run", "red", "scene.npz", "-o", "-"], "names no file");
    assert_eq!((folder.read("scene.npz"), folder.files()), (scene, 1));

    folder.ok(&["run", "red, nir", "scene.npz", "-o", "state.npz"]);
    folder.ok(&["run", "arr_1, arr_0", "state.npz", "-o", "state.npz"]);
    assert_eq!(folder.ok(&["run", "arr_0", "state.npz"]), "[3]\n");
    folder.refuses(&["run", "arr_0", "state.npz", "-o", "state.npz"], "`arr_1`");
}

#[test]
fn a_file_binds_to_the_variable_that_its_stem_spells() {
    let folder = Folder::new();
    for (name, value) in [("red.npy", 1), ("nir.npy", 3), ("other.npy", 10)] {
        folder.write(name, npy("'|i1'", false, "(1,)", &[value]));
    }
    assert_eq!(folder.ok(&["run", "nir - red", "red.npy", "nir.npy"]), "[2]\n");
    assert_eq!(folder.ok(&["run", "red - nir", "nir.npy", "other.npy"]), "[7]\n");
    assert_eq!(folder.ok(&["run", "nir - red", "red=nir.npy", "red.npy"]), "[-2]\n");
}

#[test]
fn a_made_up_zero_gets_a_line_on_standard_error() {
    let ran =
        Folder::new().command(&["run", "6 // n, 2**63 in big", "n=0,2", "big=1,9223372036854775808"]).output().unwrap();
    assert_eq!(ran.stdout, b"[0 3]\nTrue\n");
    assert!(ran.status.success() && ran.stderr.starts_with(b"warning: divide by zero"));
}
