//! The browser's `--host-resolver-rules`, which map hosts before any DNS lookup.

use url::Host;
use wildmatch::WildMatch;

pub const FLAG: &str = "--host-resolver-rules";

/// Applies the first `MAP` rule that matches, unless an `EXCLUDE` rule does.
/// `None` if the host is mapped to not found. `rules` are in lower case.
pub fn apply(rules: &str, host: Host, port: u16) -> Option<(Host, u16)> {
    let name = host.to_string();
    let (bare, with_port) = (name.trim_matches(['[', ']']), format!("{name}:{port}"));
    let mut target = None;
    for rule in rules.split(',') {
        match rule.split_whitespace().collect::<Vec<_>>()[..] {
            ["exclude", pattern] if glob_matches(pattern, bare) => return Some((host, port)),
            ["map", pattern, to] if glob_matches(pattern, bare) || glob_matches(pattern, &with_port) => {
                target = target.or(Some(to))
            }
            _ => {}
        }
    }
    let Some(target) = target else { return Some((host, port)) };
    let split = target.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (target, port) = split.unwrap_or((target, port));
    Some((Host::parse(target).ok().filter(|_| !target.starts_with(['~', '^']))?, port))
}

/// Whether `name` matches a pattern with `*` and `?`.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_rule_maps_a_host() {
        let rules = "map *.a.test 10.0.0.7:81, map b.tes? [::1], map d.test:80 e.test, map * ~notfound, exclude c.test";
        for (name, expected) in [
            ("x.a.test", Some("10.0.0.7:81")),
            ("b.test", Some("[::1]:80")),
            ("c.test", Some("c.test:80")),
            ("d.test", Some("e.test:80")),
            ("a.test", None),
            ("203.0.113.7", None),
            ("[::1]", None),
        ] {
            let found = apply(rules, Host::parse(name).unwrap(), 80).map(|(host, port)| format!("{host}:{port}"));
            assert_eq!(found.as_deref(), expected, "{name}");
        }
    }
}
