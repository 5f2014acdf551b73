//! The `plenum` program: the all-in-one server, the load simulator and the operator's commands.

mod backup;
mod data_folder;
mod operator;
mod output;
mod queue;
mod serve;
mod session;
mod welcome;

use std::process::ExitCode;

use clap::Parser;
use plenum_ops::{Completions, secrets};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Live audience Q&A. With no command, serves it from this machine.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    completions: Completions,
    #[command(flatten)]
    serve: serve::Serve,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a gateway and a node in one process (the default)
    Serve(Box<serve::Serve>),
    /// Rehearse with simulated presenters and audiences; needs PLENUM_API_KEY
    Load(Box<plenum_load::Options>),
    /// Create, export and erase sessions, and reissue a lost owner link
    Session(session::Sessions),
    /// Show the background queues, and deal with dead letters; needs PLENUM_SECRET
    Queue(queue::Queues),
    /// Write every session of a running deployment to one file; needs PLENUM_SECRET
    Backup(backup::Backup),
    /// Load a backup into a running deployment, overwriting no session; needs PLENUM_SECRET
    Restore(backup::Restore),
}

fn main() -> ExitCode {
    let cli: Cli = plenum_ops::parse_flags();
    cli.completions.print_if_asked::<Cli>();
    let command = cli.command.unwrap_or(Command::Serve(Box::new(cli.serve)));
    plenum_ops::exit(run(command))
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(serve) => serve.run()?,
        Command::Session(sessions) => operator::block_on(sessions.run())?,
        Command::Queue(queues) => operator::block_on(queues.run())?,
        Command::Backup(backup) => return operator::block_on(backup.run()),
        Command::Restore(restore) => return operator::block_on(restore.run()),
        Command::Load(options) => {
            let api_key = data_folder::DataFolder::from_environment().existing_secret(secrets::API_KEY)?;
            return plenum_load::run(*options, api_key);
        }
    }
    Ok(ExitCode::SUCCESS)
}
