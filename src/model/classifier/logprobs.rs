//! Probabilities for a field's options, from the log-probabilities of the tokens that spelt the chosen one.
//!
//! Only the path that the model took is known. At each of its tokens, an alternative that begins other options
//! takes its share of what is left, and splits that evenly among them. One that begins none is left out.

use serde_json::{Value, json};

use crate::model::{list, text};

/// `None` if the tokens do not spell `"name": "keys[choice]"`.
pub fn probabilities(tokens: &[Value], name: &str, keys: &[&str], choice: usize) -> Option<Vec<f64>> {
    let pieces: Vec<_> = tokens.iter().map(bytes).collect();
    let whole = pieces.concat();
    let start = value_start(&whole, name)?;
    // With its closing quote, no key is the start of another.
    let spelt: Vec<_> = keys.iter().map(|key| json!(key).to_string().into_bytes().split_off(1)).collect();
    let end = whole[start..].starts_with(&spelt[choice]).then_some(start + spelt[choice].len())?;

    let mut shares = vec![0.0; keys.len()];
    let mut left = 1.0;
    let mut next = 0;
    for (token, piece) in tokens.iter().zip(&pieces) {
        let at = next;
        next += piece.len();
        if next <= start || at >= end {
            continue;
        }
        // A token may hold the opening quote too.
        let (lead, so_far) = (&whole[at..start.max(at)], &whole[start..start.max(at)]);
        let others = list(&token["top_logprobs"]).iter().filter_map(|other| {
            let other_piece = bytes(other);
            let more = other_piece.strip_prefix(lead).filter(|more| !more.is_empty() && other_piece != *piece)?;
            let fits = |key: &[u8]| {
                key.strip_prefix(so_far).is_some_and(|rest| rest.starts_with(more) || more.starts_with(rest))
            };
            let options: Vec<_> = (0..keys.len()).filter(|&option| fits(&spelt[option])).collect();
            (!options.is_empty()).then_some((probability(other)?, options))
        });
        let others: Vec<_> = others.collect();
        let own = probability(token)?.max(f64::MIN_POSITIVE);
        let total = own + others.iter().map(|(share, _)| share).sum::<f64>();
        for (share, options) in others {
            options.iter().for_each(|&option| shares[option] += left * share / total / options.len() as f64);
        }
        left *= own / total;
    }
    shares[choice] += left;
    Some(shares)
}

/// Just past the quote that opens the value of `name`.
fn value_start(json: &[u8], name: &str) -> Option<usize> {
    let key = format!("\"{name}\"");
    let after = json.windows(key.len()).position(|window| window == key.as_bytes())? + key.len();
    let rest = json[after..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\"")?;
    Some(json.len() - rest.len())
}

/// A token may be half a character, which only its bytes can tell.
fn bytes(token: &Value) -> Vec<u8> {
    match list(&token["bytes"]) {
        [] => text(&token["token"]).into(),
        bytes => bytes.iter().filter_map(|byte| u8::try_from(byte.as_u64()?).ok()).collect(),
    }
}

fn probability(token: &Value) -> Option<f64> {
    Some(token["logprob"].as_f64()?.min(0.0).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each token is the first of its alternatives.
    fn percents(path: &[&[(&str, f64)]], keys: &[&str], choice: usize) -> Option<Vec<u32>> {
        let entry = |&(token, share): &(&str, f64)| json!({"token": token, "logprob": share.ln()});
        let tokens = path.iter().map(|alternatives| {
            let mut token = entry(&alternatives[0]);
            token["top_logprobs"] = alternatives.iter().map(entry).collect();
            token
        });
        let shares = probabilities(&tokens.collect::<Vec<_>>(), "id", keys, choice)?;
        Some(shares.iter().map(|share| (share * 100.0).round() as u32).collect())
    }

    #[test]
    fn keys_that_share_tokens_share_what_reaches_them() {
        let (open, close): (&[_], &[_]) = (&[("{\"id\": \"", 1.0)], &[("\"}", 0.5), ("\",", 0.5)]);
        // "Hm" begins no key, so "1" has 0.6 of 0.8. Of that, "12" takes two thirds.
        let digits = [open, &[("1", 0.6), ("2", 0.2), ("Hm", 0.2)], &[("2", 0.6), ("\"", 0.3)], close];
        assert_eq!(percents(&digits, &["1", "12", "20", "21", "7"], 1), Some(vec![25, 50, 13, 13, 0]));

        let joined =
            [&[("{\"id\":", 1.0)][..], &[(" \"CL", 0.7), (" \"DONE", 0.3), ("\n", 0.1)], &[("ICK", 1.0)], close];
        assert_eq!(percents(&joined, &["CLICK", "DONE"], 0), Some(vec![70, 30]));
        assert_eq!(percents(&joined, &["CLICK", "DONE"], 1), None);
        assert_eq!(percents(&[], &["CLICK", "DONE"], 0), None);
    }
}
