//! Help, completions and the man page. clap never parses a compiler's flags, so it is told of them here.

use clap::{Arg, ArgAction, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::Cli;

const FLAGS: [(&str, &str); 14] = [
    ("-o PATH", "Where the output goes"),
    ("-c", "Compile, and do not link"),
    ("--target gpu|emulator", "The back end"),
    ("--verify", "Run each region on the host too, and stop at the first difference"),
    ("--reproducible", "Give floating-point sums the same bits on any card and schedule"),
    ("--plain", "One straightforward kernel for each loop nest, to be maintained by hand"),
    ("--sections inclusive|length", "How C's a[x:y] is read, instead of deciding for each file"),
    ("--format text|json|dot", "What `explain` prints"),
    ("-gpu=cc90,fma,time", "The architecture, fused multiply-add, a profile at exit"),
    ("-Minfo=accel,intensity", "List what became of each loop"),
    ("-cuda", "Read every Fortran file as CUDA Fortran"),
    ("-stdpar", "Run `do concurrent` on the GPU outside regions too"),
    ("-fast", "Optimise, and allow fused multiply-add"),
    ("-I, -D, -O2, -r8", "GCC's and PGI's other flags, as usual"),
];

const VARIABLES: [(&str, &str); 4] = [
    ("ACC2CU_TARGET", "The default of --target"),
    ("ACC2CU_CC, ACC2CU_FC", "The host compilers, such as mpicc and mpif90"),
    ("CUDACXX", "nvcc, if it is not on PATH"),
    ("ACC2CU_CACHE", "Where the compiled runtime is kept"),
];

pub fn flags_help() -> String {
    let table =
        |rows: &[(&str, &str)]| rows.iter().map(|(name, help)| format!("  {name:29}{help}\n")).collect::<String>();
    format!("Flags:\n{}\nEnvironment:\n{}", table(&FLAGS), table(&VARIABLES))
}

/// Without the commands that only other programs run.
fn public_commands() -> Command {
    let cli = Cli::command();
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let about = cli.get_about().cloned().unwrap_or_default();
    Command::new("acc2cu").version(env!("CARGO_PKG_VERSION")).about(about).subcommands(shown)
}

pub fn completions(shell: Shell) -> Vec<u8> {
    let long_flag = |&(usage, help): &(&'static str, &'static str)| {
        let mut words = usage.strip_prefix("--")?.split([' ', '|']);
        let flag = words.next().map(|name| Arg::new(name).long(name).help(help))?;
        let values: Vec<&str> = words.collect();
        Some(if values.is_empty() { flag.action(ArgAction::SetTrue) } else { flag.value_parser(values) })
    };
    let mut command = public_commands().mut_subcommands(|command| match command.get_name() {
        "info" => command,
        _ => command.args(FLAGS.iter().filter_map(long_flag)),
    });
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "acc2cu", &mut script);
    script
}

pub fn man_page() -> Vec<u8> {
    let (cli, mut page, mut rest) = (public_commands(), Vec::new(), Roff::new());
    let man = Man::new(cli.clone());
    for render in [Man::render_title, Man::render_name_section] {
        render(&man, &mut page).expect("writing to memory cannot fail");
    }
    let info = cli.find_subcommand("info").into_iter().flat_map(Command::get_arguments);
    let about = |text: Option<&clap::builder::StyledStr>| text.map(ToString::to_string).unwrap_or_default();
    let commands = cli.get_subcommands().map(|command| (command.get_name().to_owned(), about(command.get_about())));
    let of_info = info.map(|flag| (format!("info --{}", flag.get_long().unwrap_or_default()), about(flag.get_help())));
    let owned = |rows: &[(&str, &str)]| rows.iter().map(|&(name, help)| (name.to_owned(), help.to_owned())).collect();
    let sections: [(&str, Vec<(String, String)>); 3] =
        [("COMMANDS", commands.chain(of_info).collect()), ("FLAGS", owned(&FLAGS)), ("ENVIRONMENT", owned(&VARIABLES))];
    rest.control("SH", ["SYNOPSIS"]).text([bold("acc2cu"), roman(" COMMAND [FLAG]... FILE... [-- ARGUMENT...]")]);
    for (heading, rows) in sections {
        rest.control("SH", [heading]);
        rows.into_iter().for_each(|(name, help)| _ = rest.control("TP", []).text([bold(name)]).text([roman(help)]));
    }
    [page, rest.to_roff().into_bytes()].concat()
}
