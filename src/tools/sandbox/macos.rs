//! The sandbox on macOS: a Seatbelt profile for `sandbox-exec`. It counts only once it has refused a trial write.

use std::path::Path;

use crate::config::children;
use crate::tools::policy::Policy;

const OPEN: &str = "(version 1)\n(allow default)";
const DEVICES: &str = r#"(allow file-write* (regex #"^/dev/(null|zero|u?random|tty.*|ptmx|fd/.*|dtracehelper)$"))"#;
const OFFLINE: &str = "(deny network*)\n(allow network* (local unix-socket) (remote unix-socket))";

#[cfg(not(target_os = "linux"))]
pub(in crate::tools) const METHODS: &[super::Method] = &[|policy, channels| Ok(under(profile(policy, channels)))];

/// Leaves every file open, and closes the network if the policy does.
#[cfg(not(target_os = "linux"))]
pub(in crate::tools) fn network_only(policy: &Policy) -> std::io::Result<super::Sandbox> {
    Ok(if policy.network { super::Sandbox::default() } else { under(format!("{OPEN}\n{OFFLINE}")) })
}

#[cfg(not(target_os = "linux"))]
fn under(profile: String) -> super::Sandbox {
    let wrapper = vec!["/usr/bin/sandbox-exec".into(), "-p".into(), profile.into()];
    super::Sandbox { wrapper, ..super::Sandbox::default() }
}

/// Where two rules match, the later one wins.
fn profile(policy: &Policy, channels: &Path) -> String {
    let mut rules = Vec::from([OPEN, "(deny file-write*)", DEVICES].map(String::from));
    rules.extend(policy.writable().map(|root| rule("allow file-write*", root)));
    rules.extend(policy.protected.iter().map(|own| rule("deny file-write*", own)));
    rules.push(rule("deny file-write*", channels));
    rules.push(rule("allow file-write-data", channels));
    for hidden in &policy.hidden {
        rules.push(rule("deny file-read-data file-write*", hidden));
        rules.extend(
            children(hidden).filter(|file| Policy::is_public(file)).map(|file| rule("allow file-read-data", &file)),
        );
    }
    rules.extend((!policy.network).then(|| OFFLINE.into()));
    rules.join("\n")
}

fn rule(action: &str, path: &Path) -> String {
    format!("({action} (subpath \"{}\"))", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, Paths};

    #[test]
    fn the_profile_denies_writes_then_opens_the_workspace_then_hides_secrets() {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let workspace = home.join(r#"my "app"\"#);
        std::fs::create_dir(&workspace).unwrap();
        let paths = Paths { home: home.clone(), config: home.join("own"), state: home.join("own") };
        let mut config = Config::new(&workspace, paths).unwrap();
        config.settings.shell.network = false;
        let profile = profile(&Policy::new(&config), Path::new("/channels"));
        let places = [
            "(deny file-write*)".to_owned(),
            format!(r#"(allow file-write* (subpath "{}/my \"app\"\\"))"#, home.display()),
            r#"(allow file-write-data (subpath "/channels"))"#.to_owned(),
            format!(r#"(deny file-read-data file-write* (subpath "{}/.ssh"))"#, home.display()),
            "(deny network*)".to_owned(),
        ]
        .map(|rule| profile.lines().position(|line| line == rule).expect(&rule));
        assert!(places.is_sorted());
    }
}
