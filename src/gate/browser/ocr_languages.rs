//! Chooses tesseract's language models for a page's `lang`.

use std::{path::Path, process::Stdio, time::Duration};

use tokio::process::Command;

const LIST_TIME: Duration = Duration::from_secs(5);

/// Each language's code in HTML, and tesseract's name for it.
const MODELS: &str = "af:afr am:amh ar:ara az:aze be:bel bg:bul bn:ben bs:bos ca:cat cs:ces cy:cym da:dan de:deu \
    el:ell eo:epo es:spa et:est eu:eus fa:fas fi:fin fil:fil fr:fra ga:gle gl:glg gu:guj he:heb hi:hin hr:hrv hu:hun \
    hy:hye id:ind is:isl it:ita ja:jpn ka:kat kk:kaz km:khm kn:kan ko:kor la:lat lb:ltz lo:lao lt:lit lv:lav mk:mkd \
    ml:mal mn:mon mr:mar ms:msa mt:mlt my:mya nb:nor ne:nep nl:nld nn:nor no:nor pa:pan pl:pol pt:por ro:ron ru:rus \
    si:sin sk:slk sl:slv sq:sqi sr:srp sv:swe sw:swa ta:tam te:tel th:tha tl:fil tr:tur uk:ukr ur:urd uz:uzb vi:vie \
    zh:chi_sim";

/// Nothing for English, which is the default, or for a language that is not known.
pub fn model_for(language: &str) -> Option<&'static str> {
    let language = language.trim().to_lowercase();
    match language.split(['-', '_']).collect::<Vec<_>>()[..] {
        ["zh", "hant" | "tw" | "hk" | "mo", ..] => Some("chi_tra"),
        ["sr", "latn", ..] => Some("srp_latn"),
        [code, ..] => MODELS.split(' ').find_map(|pair| pair.strip_prefix(code)?.strip_prefix(':')),
        [] => None,
    }
}

pub async fn installed(program: &Path) -> Vec<String> {
    let mut command = Command::new(program);
    let listing = command.arg("--list-langs").stdin(Stdio::null()).kill_on_drop(true).output();
    let Ok(Ok(output)) = tokio::time::timeout(LIST_TIME, listing).await else { return Vec::new() };
    String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
}

/// The value of `-l`, if `wanted` is installed. Pages in any language have some English in them.
pub fn argument(wanted: Option<&str>, installed: &[String]) -> Option<String> {
    let has = |model: &str| installed.iter().any(|other| other == model);
    wanted.filter(|model| has(model)).map(|model| format!("{model}{}", if has("eng") { "+eng" } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pages_language_is_used_only_if_it_is_installed() {
        let installed = ["eng", "deu", "chi_tra"].map(String::from);
        for (language, models) in [
            ("de-AT", Some("deu+eng")),
            ("zh-Hant-HK", Some("chi_tra+eng")),
            ("zh", None),
            ("fr", None),
            ("en-GB", None),
            ("", None),
            ("--help", None),
        ] {
            assert_eq!(argument(model_for(language), &installed).as_deref(), models, "{language}");
        }
    }
}
