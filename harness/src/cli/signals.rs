//! The signals that ask a program to stop.

pub(super) use platform::{Signals, exit_code};

#[cfg(unix)]
mod platform {
    use std::{
        fs::File,
        io,
        os::unix::process::ExitStatusExt,
        process::{ExitCode, ExitStatus},
    };

    use futures_util::future::{FutureExt, select_all};
    use rustix::process::{Pid, Signal, getpgrp, kill_process};
    use tokio::{
        process::Child,
        signal::unix::{self, SignalKind},
    };

    const STOPPING: [Signal; 4] = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];

    /// From its creation on, these signals no longer end the process by themselves.
    pub(crate) struct Signals(Vec<unix::Signal>);

    pub(crate) struct Caught(Signal);

    impl Signals {
        pub(crate) fn catch() -> io::Result<Self> {
            let catch = |signal: &Signal| unix::signal(SignalKind::from_raw(signal.as_raw()));
            STOPPING.iter().map(catch).collect::<Result<_, _>>().map(Self)
        }

        pub(crate) async fn next(&mut self) -> Caught {
            let (_, which, _) = select_all(self.0.iter_mut().map(|one| one.recv().boxed())).await;
            Caught(STOPPING[which])
        }
    }

    impl Caught {
        /// A key at the terminal has reached the child already, and to many programs a second
        /// Ctrl-C means "stop without cleaning up".
        pub(crate) fn pass_to(self, child: &Child) {
            let was_typed = [Signal::INT, Signal::QUIT].contains(&self.0) && has_the_terminal();
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?))
                && !was_typed
            {
                // An error means that the child has just ended.
                kill_process(pid, self.0).ok();
            }
        }
    }

    fn has_the_terminal() -> bool {
        File::open("/dev/tty").is_ok_and(|tty| rustix::termios::tcgetpgrp(tty) == Ok(getpgrp()))
    }

    /// A child's status as a shell reports it: death by a signal is 128 plus its number.
    pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        ExitCode::from(code.unwrap_or(1) as u8)
    }
}

#[cfg(windows)]
mod platform {
    use std::{
        io,
        process::{ExitCode, ExitStatus},
    };

    use tokio::{process::Child, signal::windows};

    pub(crate) struct Signals(windows::CtrlC);

    pub(crate) struct Caught;

    impl Signals {
        pub(crate) fn catch() -> io::Result<Self> {
            windows::ctrl_c().map(Self)
        }

        pub(crate) async fn next(&mut self) -> Caught {
            self.0.recv().await;
            Caught
        }
    }

    impl Caught {
        /// The console has told the child already.
        pub(crate) fn pass_to(self, _: &Child) {}
    }

    pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
        ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    }
}
