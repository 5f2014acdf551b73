//! The life of a server process: binding, running until a signal, and saying why it failed.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow};
use prometheus_client::metrics::counter::Counter;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::{Admin, TelemetryOptions};

/// A hall joins in the same second. The kernel caps this at its own `somaxconn`.
const ACCEPT_BACKLOG: u32 = 65_535;

#[derive(clap::Args, Debug)]
pub struct Completions {
    /// Print a completion script for this shell, and exit
    #[arg(long, value_name = "SHELL", help_heading = None, exclusive = true)]
    completions: Option<clap_complete::Shell>,
}

impl Completions {
    /// Does what the flag says, if it was given.
    pub fn print_if_asked<Cli: clap::CommandFactory>(&self) {
        if let Some(shell) = self.completions {
            let mut command = Cli::command();
            let name = command.get_name().to_owned();
            clap_complete::generate(shell, &mut command, name, &mut std::io::stdout());
            std::process::exit(0);
        }
    }
}

/// Reads the command line, or ends the program with one line on what is wrong with it.
pub fn parse_flags<Cli: clap::Parser>() -> Cli {
    let matches = without_empty_variables(Cli::command()).try_get_matches();
    let parsed = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        if !error.use_stderr() || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let text = error.to_string();
        let parts = text
            .split("\n\n")
            .filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
        let parts: Vec<_> = parts
            .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect();
        eprintln!("{}; see --help", parts.join("; "));
        std::process::exit(error.exit_code())
    })
}

/// Compose files and templates pass a setting that was left out as an empty variable.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name| std::env::var(name).is_ok_and(|value| value.trim().is_empty());
    command
        .mut_args(|flag| match flag.get_env().map(ToOwned::to_owned) {
            Some(name) if is_empty(name.clone()) => flag.env(None),
            _ => flag,
        })
        .mut_subcommands(without_empty_variables)
}

/// Sets up logs and the admin listener, and runs `server` until it returns. Its token is cancelled by a stop signal.
pub fn serve(
    name: &'static str,
    telemetry: &TelemetryOptions,
    admin_listen: SocketAddr,
    server: impl AsyncFnOnce(Admin, CancellationToken) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    // An error only means that a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let _telemetry = telemetry.install(name)?;
    runtime()?.block_on(async {
        let admin = Admin::default();
        count_panics(&admin);
        let listener = bind(admin_listen, "admin", "--admin-listen")?;
        let stop = CancellationToken::new();
        let signal = stop_signal()?;
        let stopping = async {
            signal.await;
            tracing::info!("stopping");
            stop.cancel();
            std::future::pending().await
        };
        tokio::select! {
            result = server(admin.clone(), stop.clone()) => result,
            result = axum::serve(listener, admin.router()) => result.context("the admin listener failed"),
            never = stopping => never,
            never = return_freed_memory() => never,
        }
    })
}

fn runtime() -> std::io::Result<Runtime> {
    if std::thread::available_parallelism().map_or(1, usize::from) > 1 {
        return Builder::new_multi_thread().enable_all().build();
    }
    // On one core, the scheduler that needs no synchronization is the faster. By default it takes a task that another
    // thread woke only now and then, so the rooms of one disk commit would finish one by one, and nothing would batch.
    Builder::new_current_thread()
        .global_queue_interval(1)
        .enable_all()
        .build()
}

/// A panic ends one room or one connection. A formatted message is left out of the log, since it may quote a question.
fn count_panics(admin: &Admin) {
    let help = "Panics, each of which ended one room, connection or job";
    let panics: Counter = admin.metric("panics", help, Counter::default());
    std::panic::set_hook(Box::new(move |panic| {
        panics.inc();
        let location = panic.location().map(ToString::to_string);
        let fixed_message = panic.payload().downcast_ref::<&'static str>();
        tracing::error!(location, fixed_message, "a task panicked");
    }));
}

/// The allocator gives memory back only while it is being called, so a quiet process would keep its peak.
async fn return_freed_memory<T>() -> T {
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        mimalloc::collect(false);
    }
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

/// Listens on `address`, or says which flag to change.
pub fn bind(address: SocketAddr, listener: &str, flag: &str) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() {
            tokio::net::TcpSocket::new_v4()
        } else {
            tokio::net::TcpSocket::new_v6()
        }?;
        // On Windows this option would let two servers share a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(ACCEPT_BACKLOG)
    };
    let bound = listen().map_err(|error: std::io::Error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("{address} is already in use: stop what is using it, or pass another {flag}"),
        _ => anyhow!("cannot listen on {address} ({error}): pass another {flag}"),
    })?;
    tracing::info!(listener, address = %bound.local_addr()?, "listening");
    Ok(bound)
}

/// Raises the soft limit on open files to the hard one, and returns it.
pub fn raise_open_file_limit() -> u64 {
    rlimit::increase_nofile_limit(u64::MAX).unwrap_or_else(|error| {
        tracing::warn!(%error, "could not raise the limit on open files");
        1024
    })
}

/// Ends a program with one line for its error.
pub fn exit(result: anyhow::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
