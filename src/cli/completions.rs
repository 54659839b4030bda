//! `handsim completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Arguments, Error, Exit};

#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(handsim completions bash)                in ~/.bashrc
  handsim completions fish | source                 in ~/.config/fish/config.fish")]
pub struct Completions {
    #[arg(value_enum)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<Exit, Error> {
        // It panics if it cannot write, as into a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "handsim", &mut script);
        super::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Held)
    }
}
