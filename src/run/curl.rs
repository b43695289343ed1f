//! A stored request as a `curl` command. It names the key's variable, so it needs no key to be made
//! and holds none. The address comes from the settings: a journal may be someone else's.

use serde_json::Value;

use crate::{
    config::{
        ApiKey, Provider, Settings,
        dialects::{self, Address},
    },
    model::Header,
    protocol::printable_json,
};

pub fn command((url, headers): (String, Vec<Header>), body: &Value) -> String {
    let header = |Header { name, value, key_variable }: &Header| {
        let variable = key_variable.as_ref().map(|variable| format!("\"${variable}\"")).unwrap_or_default();
        format!("  -H {}{variable} \\\n", quoted(&format!("{name}: {value}")))
    };
    // One line of JSON can never be the word that ends it, and a quoted word stops all expansion.
    let headers: String = headers.iter().map(header).collect();
    format!("curl -sSN {} \\\n{headers}  --data-binary @- <<'JSON'\n{}\nJSON\n", quoted(&url), printable_json(body))
}

/// The settings, with a stand-in for the key that `model` lacks.
pub fn with_any_key(settings: &Settings, model: &str) -> Settings {
    let (mut settings, key) = (settings.clone(), ApiKey("unset".into()));
    let (name, _) = settings.model.split(model);
    settings.model.key.get_or_insert(key.clone());
    if let Some(dialect) = dialects::named(&name)
        && let (Address::Usual(address), Some(lacking @ Err(_))) =
            (&dialect.address, settings.model.providers.get_mut(&name))
    {
        let key_variable = dialect.key_variables.first().map(|&variable| variable.into());
        let usual = Provider::found(dialect, "", &settings.model.local);
        *lacking = Ok(Provider { base_url: (*address).into(), key: Some(key), key_variable, ..usual });
    }
    settings
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use serde_json::json;

    use crate::{config, run::Asker};

    #[tokio::test]
    async fn a_shell_hands_curl_the_exact_request() {
        let home = tempfile::tempdir().unwrap();
        let asker = Asker::new(&config::for_tests(home.path()));
        let body = json!({"messages": [{"content": "it's $HOME `id` \\ \nJSON\n\u{9b}\u{202e}é"}]});
        for (model, variable, expected) in [
            ("gpt-5.5", "OPENAI_API_KEY", ["https://api.openai.com/v1/responses", "authorization: Bearer k1"]),
            ("anthropic/claude", "ANTHROPIC_API_KEY", ["https://api.anthropic.com/v1/messages", "x-api-key: k1"]),
        ] {
            let command = asker.curl(model, &body).await.unwrap();
            assert!(!command.contains(['\u{9b}', '\u{202e}']) && !command.contains("unset"), "{command}");
            // A function stands in for curl, so nothing is sent.
            let script = format!("curl() {{ printf '%s\\n' \"$@\"; cat; }}\n{command}");
            let output = Command::new("sh").args(["-c", &script]).env(variable, "k1").output().unwrap();
            let output = String::from_utf8(output.stdout).unwrap();
            let lines: Vec<_> = output.lines().collect();
            assert!(expected.iter().all(|line| lines.contains(line)), "{output}");
            assert_eq!(serde_json::from_str::<serde_json::Value>(lines[lines.len() - 1]).unwrap(), body);
        }
    }
}
