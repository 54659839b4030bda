//! The command as a shell's user meets it: completions, colours, pipes and Ctrl-C.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::*;

#[test]
fn bash_completes_commands_and_options() {
    let script = Folder::new().handsim("completions bash").with_status(0).stdout;
    let complete = |words: &str| {
        let ask = format!(
            "COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _handsim handsim ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        Ended::of(Command::new("bash").args(["-c", &format!("{script}\n{ask}")])).with_status(0).stdout
    };
    assert_eq!([complete("handsim me"), complete("handsim run --sh")], ["merge\n", "--shard\n"]);
}

#[test]
fn no_color_wins_over_a_wish_for_colour() {
    let folder = Folder::new();
    let is_coloured = |no_color| {
        let mut command = folder.command("--help");
        Ended::of(command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color))
            .saying("Examples:")
            .stdout
            .contains('\x1b')
    };
    assert_eq!([is_coloured(""), is_coloured("1")], [true, false]);
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let folder = Folder::new();
    for arguments in [
        "--help",
        "init",
        "check .",
        "schema",
        "completions zsh",
        "list flaws",
        "run . --seeds 1",
        "replay fund-handoff",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(Ended::of(folder.command(arguments).stdout(closed)).with_status(0).stderr, "", "{arguments}");
    }
    assert!(folder.path("handsim-out/summary.json").exists());
}

#[test]
fn ctrl_c_says_what_was_covered_and_keeps_the_failures() {
    let folder = Folder::new();
    folder.write("wrong.toml", story("say = \"Hello.\"\nexpect.runs = 2"));
    let mut command = folder.command("run wrong.toml --for 10m --jobs 1 --json");
    let mut child = command.env("HANDSIM_LOG", "debug").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The logs show that it is well past its script.
    let mut logs = BufReader::new(child.stderr.take().unwrap()).lines();
    logs.nth(200).unwrap().unwrap();
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    logs.for_each(drop);
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["complete"]), (Some(1), &false.into()));
    folder.handsim(&format!("replay {}", report["failures"][0]["file"])).with_status(1).saying("reproduces");
    assert_eq!(folder.json(&format!("run wrong.toml --seeds {}", report["seeds"]), 1)["digest"], report["digest"]);
}
