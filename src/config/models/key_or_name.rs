//! Tells a key from a model's name, since the history and the journal keep names.

use super::dialects::{named, of_key};

/// No model in the price table has this many letters and digits in a row. A deployment may.
const LONG_RUN: usize = 24;
/// The words and numbers of a name are longer on average. Those of random text are half as long.
const WORD_LENGTH: usize = 4;

/// Whether `text`, given as a model's name, is more likely a key.
pub fn looks_like_key(text: &str) -> bool {
    let text = text.trim();
    let is_provider = |name: &str| named(name).is_some() || !name.contains(char::is_uppercase);
    let has_provider = text.split_once('/').is_some_and(|(provider, _)| is_provider(provider));
    let mut long_runs = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| run.len() >= LONG_RUN);
    text.split('/').any(|part| of_key(part).is_some()) || long_runs.any(|run| !has_provider || is_random(run))
}

fn is_random(run: &str) -> bool {
    let starts_word = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    (run.as_bytes().windows(2).filter(starts_word).count() + 1) * WORD_LENGTH >= run.len()
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE64_NOPAD, HEXLOWER};
    use sha2::{Digest, Sha256};

    use super::looks_like_key;

    #[test]
    fn a_key_with_no_known_start_is_one_after_a_provider_too() {
        let digests = (0..100u8).map(|seed| Sha256::digest([seed]));
        let keys = digests.flat_map(|bytes| {
            [format!("sk-{}", HEXLOWER.encode(&bytes[..16])), BASE64_NOPAD.encode(&bytes).replace(['+', '/'], "")]
        });
        for key in keys {
            for before in ["", "deepseek/", "openrouter/mistral/", "3f/"] {
                assert!(looks_like_key(&format!("{before}{key}")), "{before}{key}");
            }
        }
    }

    #[test]
    fn a_long_name_is_no_key() {
        for name in [
            "azure/productionchatdeploymenteastus2",
            "Azure/ProductionChatDeploymentEastUS2",
            "office/gpt4omini20240718production",
            "vllm/meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8",
        ] {
            assert!(!looks_like_key(name), "{name}");
        }
    }
}
