//! The sandbox on macOS: a Seatbelt profile for `sandbox-exec`. It counts only once it has refused a trial write.

use std::path::Path;

#[cfg(not(target_os = "linux"))]
use super::prepared::{Method, Sandbox};
use super::rules::Rules;

const OPEN: &str = "(version 1)\n(allow default)";
const DEVICES: &str = r#"(allow file-write* (regex #"^/dev/(null|zero|u?random|tty.*|ptmx|fd/.*|dtracehelper)$"))"#;
const OFFLINE: &str = "(deny network*)\n(allow network* (local unix-socket) (remote unix-socket))";

#[cfg(not(target_os = "linux"))]
pub(crate) const METHODS: &[Method] = &[|rules, channels| Ok(under(profile(rules, channels)))];

/// Leaves every file open, and closes the network if the rules do.
#[cfg(not(target_os = "linux"))]
pub(crate) fn network_only(rules: &Rules) -> std::io::Result<Sandbox> {
    Ok(if rules.network { Sandbox::default() } else { under(format!("{OPEN}\n{OFFLINE}")) })
}

#[cfg(not(target_os = "linux"))]
fn under(profile: String) -> Sandbox {
    let wrapper = vec!["/usr/bin/sandbox-exec".into(), "-p".into(), profile.into()];
    Sandbox { wrapper, ..Sandbox::default() }
}

/// Where two rules match, the later one wins.
fn profile(rules: &Rules, channels: &Path) -> String {
    let mut lines = Vec::from([OPEN, "(deny file-write*)", DEVICES].map(String::from));
    lines.extend(rules.writable.iter().map(|root| rule("allow file-write*", root)));
    lines.extend(rules.protected.iter().map(|own| rule("deny file-write*", own)));
    lines.push(rule("deny file-write*", channels));
    lines.push(rule("allow file-write-data", channels));
    for hidden in &rules.hidden {
        lines.push(rule("deny file-read-data file-write*", hidden));
        lines.extend(rules.public_files(hidden).iter().map(|file| rule("allow file-read-data", file)));
    }
    lines.extend((!rules.network).then(|| OFFLINE.into()));
    lines.join("\n")
}

fn rule(action: &str, path: &Path) -> String {
    format!("({action} (subpath \"{}\"))", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_denies_writes_then_opens_the_workspace_then_hides_secrets() {
        let home = Path::new("/home/user");
        let (writable, hidden) = (vec![home.join(r#"my "app"\"#)], vec![home.join(".ssh")]);
        let profile = profile(&Rules { writable, hidden, ..Rules::default() }, Path::new("/channels"));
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
