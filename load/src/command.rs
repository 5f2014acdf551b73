//! `plenum load`, from options to exit code.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, bail};
use tokio::runtime::{Builder, LocalOptions};

use crate::{
    Options, Scenario,
    crowd::{Crowd, Second},
    net::{Endpoint, coalesce},
    plenum::Stage,
    report::{self, Report},
    scenario::{self, Plan},
};

/// Long enough to ride out a restart or a failover.
const PATIENCE: Duration = Duration::from_secs(30);
/// All that a run may take beyond its `--seconds`: joining, stragglers and checks.
const OVERTIME: Duration = Duration::from_secs(300);
/// How long erasing waits for a server that answers nothing, after a run that went well and after one that did not.
const ERASING_PATIENCE: Duration = Duration::from_secs(15);
const ERASING_PATIENCE_AFTER_FAILURE: Duration = Duration::from_secs(3);
const INTERRUPTED: u8 = 130;

/// Runs `plenum load` on a runtime of its own. The exit code is 0 only if every check passed.
pub fn run(options: Options, api_key: String) -> anyhow::Result<ExitCode> {
    let (audience, sessions) = (
        options.audience as usize,
        options.sessions.map(|sessions| sessions as usize),
    );
    let plan = Plan::new(options.scenario, audience, options.seconds, sessions, options.rate)?;
    let streams = if plan.scenario == Scenario::Polling {
        0
    } else {
        audience
    };
    Crowd::make_room_for(streams + 2 * usize::from(options.connections))?;
    // Better to learn of a bad path before the run than after it.
    let open = |path| File::options().append(true).create(true).open(path).map(|_| path);
    let html = options
        .report
        .as_ref()
        .map(open)
        .transpose()
        .context("cannot write the --report file")?;

    let Some(report) = block_on(rehearse(&options, plan, api_key))?? else {
        return Ok(INTERRUPTED.into());
    };
    let text = if options.json {
        serde_json::to_string_pretty(&report)?
    } else {
        report.to_string()
    };
    html.map(|path| std::fs::write(path, report.html()))
        .transpose()
        .context("cannot write the --report file")?;
    writeln!(io::stdout(), "{text}")?;
    Ok(if report.passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Runs `work` on this thread, where a [`Crowd`] can live. Its tasks end with it.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = Builder::new_current_thread();
    let runtime = builder
        .enable_all()
        .on_thread_park(coalesce::before_sleep)
        .build_local(LocalOptions::default())?;
    // All requests run inside this one future, so a task's budget of operations would be far too small for it.
    Ok(runtime.block_on(tokio::task::coop::unconstrained(work)))
}

/// Starts listening for Ctrl-C, and on Unix for SIGTERM; the future ends at the first of them.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let [mut first, mut second] = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
    };
    #[cfg(windows)]
    let (mut first, mut second) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = first.recv() => {}
            _ = second.recv() => {}
        }
    })
}

/// Gives no report if it was interrupted.
async fn rehearse(options: &Options, plan: Plan, api_key: String) -> anyhow::Result<Option<Report>> {
    let endpoints = Endpoint::resolve(&options.url, options.ca_cert.as_deref()).await?;
    reach_one(&endpoints, &options.url).await?;
    let stage = Stage::new(
        Crowd::new(endpoints, options.connections.into(), PATIENCE),
        api_key,
        options.transport,
    );
    let interrupted = interruption()?;
    let result = async {
        // Not interruptible: a session whose creation was abandoned could not be erased.
        let sessions = stage.open_sessions(plan.sessions).await?;
        eprintln!("Bringing in an audience of {}…", plan.audience);
        let limit = Duration::from_secs(plan.seconds.into()) + OVERTIME;
        tokio::select! {
            report = tokio::time::timeout(limit, scenario::play(&stage, plan, &sessions, &show_progress)) => {
                report.context("the server is too slow for this run to end in time")?.map(Some)
            }
            () = interrupted => Ok(None),
        }
    };
    let result = result.await;
    if io::stderr().is_terminal() {
        eprint!("\r\x1b[K");
    }
    if matches!(result, Ok(None)) {
        eprintln!("Interrupted; erasing the sessions.");
    }
    let patience = match &result {
        Ok(None | Some(Report { passed: true, .. })) => ERASING_PATIENCE,
        _ => ERASING_PATIENCE_AFTER_FAILURE,
    };
    tokio::select! {
        erased = stage.erase() => erased.unwrap_or_else(|error| eprintln!("{error:#}")),
        () = stage.outage(patience) => {
            eprintln!("The server does not answer; the sessions expire by themselves in two hours.");
        }
        () = interruption()? => {}
    }
    result
}

/// Fails at once on a wrong address or certificate, which requests would retry for a long time.
async fn reach_one(endpoints: &[Endpoint], urls: &[String]) -> anyhow::Result<()> {
    let mut failures = Vec::new();
    for (endpoint, url) in endpoints.iter().zip(urls) {
        failures.extend(
            endpoint
                .dial()
                .await
                .err()
                .map(|error| format!("cannot reach {url}: {error}")),
        );
    }
    if failures.len() == endpoints.len() {
        bail!(
            "{}; check --url, and --ca-cert for a private certificate",
            failures.join("; ")
        );
    }
    failures.iter().for_each(|failure| eprintln!("Warning: {failure}"));
    Ok(())
}

fn show_progress(second: &Second) {
    let line = report::progress(second);
    // A closed stderr is no reason to abandon the sessions.
    let _ = match io::stderr() {
        mut terminal if terminal.is_terminal() => write!(terminal, "\r\x1b[K\x1b[?7l{line}\x1b[?7h"),
        mut log => writeln!(log, "{line}"),
    };
}
