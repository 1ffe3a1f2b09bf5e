//! Keeps commands from signalling the user's other programs.
//!
//! Landlock lets a process signal only those in its own domain. A shell must reach the jobs of the shell that it
//! replaced, so all shells share an outer domain: that of the one thread that starts them.

use std::io;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

type Order = (Command, Handle, Sender<io::Result<Child>>);

/// If the thread cannot start or be confined, the channel closes and every launch fails.
static ORDERS: LazyLock<Sender<Order>> = LazyLock::new(|| {
    let (orders, received) = channel::<Order>();
    let _ = std::thread::Builder::new().name("launcher".into()).spawn(move || {
        // Every domain forbids renames across folders unless it allows them.
        let ruleset = Ruleset::default().scope(Scope::Signal)?.handle_access(AccessFs::Refer)?.create()?;
        ruleset.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?.restrict_self()?;
        for (mut command, runtime, reply) in received {
            let _entered = runtime.enter();
            let _ = reply.send(command.spawn());
        }
        Ok::<_, RulesetError>(())
    });
    orders
});

pub(super) fn launch(command: Command) -> io::Result<Child> {
    let (reply, launched) = channel();
    ORDERS.send((command, Handle::current(), reply)).map_err(|_| io::ErrorKind::Unsupported)?;
    launched.recv().map_err(|_| io::ErrorKind::Unsupported)?
}
