//! The user's readers, from the `[readers.NAME]` tables of `config.toml`.

use crate::{
    config::{
        ConfigError,
        sources::{
            SettingSources, SettingTable,
            values::{self, InvalidValue},
        },
    },
    protocol::SitePattern,
};

/// The keys that name a part of a paper, each with its label.
pub const PAPER_FIELDS: [(&str, &str); 6] = [
    ("title", "Title"),
    ("authors", "Authors"),
    ("venue", "Venue"),
    ("date", "Date"),
    ("doi", "DOI"),
    ("abstract", "Abstract"),
];
const MAX_FIELDS: usize = 30;

/// Where on a site's pages things are, as CSS selectors.
#[derive(Clone, Debug, Default)]
pub struct SiteReader {
    pub name: String,
    pub sites: Vec<SitePattern>,
    /// How the path of a page must start.
    pub path: String,
    pub content: Option<String>,
    /// What is left out of the content.
    pub drop: Option<String>,
    /// Labels, each with its selector.
    pub fields: Vec<(String, String)>,
}

pub fn resolve(sources: &SettingSources) -> Result<Vec<SiteReader>, ConfigError> {
    sources.file.readers.iter().map(|(name, table)| reader(name, table)).collect()
}

fn reader(name: &str, table: &SettingTable) -> Result<SiteReader, ConfigError> {
    let invalid = |problem: &str| table.error(format!("is in a reader that {problem}"));
    let selector = |key| table.list(key, values::line).map(|parts| (!parts.is_empty()).then(|| parts.join(", ")));
    let sites = table.list("site", values::site)?;
    if sites.is_empty() {
        return Err(invalid("needs a site"));
    }
    let path = table.get("path", path)?.unwrap_or_default();
    let mut fields = Vec::new();
    for (key, label) in PAPER_FIELDS {
        fields.extend(selector(key)?.map(|selector| (label.to_owned(), selector)));
    }
    fields.extend(table.list("fields", field)?);
    let (content, drop) = (selector("content")?, selector("drop")?);
    match fields.len() {
        0 if content.is_none() && drop.is_none() => Err(invalid("needs a selector, such as content = \"main\"")),
        0..=MAX_FIELDS => Ok(SiteReader { name: name.into(), sites, path, content, drop, fields }),
        _ => Err(invalid(&format!("may have at most {MAX_FIELDS} fields"))),
    }
}

/// In the spelling that a page's address has.
fn path(text: &str) -> Result<String, InvalidValue> {
    let start = Some(text.trim_end_matches('*')).filter(|start| start.starts_with('/') && !start.contains(['*', '?']));
    let url = start.and_then(|start| url::Url::parse(&format!("http://host{start}")).ok());
    url.map(|url| url.path().into()).ok_or_else(|| "must be the start of a path, such as /products/".into())
}

fn field(text: &str) -> Result<(String, String), InvalidValue> {
    let (label, selector) = text.split_once('=').unwrap_or_default();
    if label.contains('[') || label.trim().is_empty() || selector.trim().is_empty() {
        return Err("must be a list such as [\"Price = .price\"]".into());
    }
    Ok((values::line(label)?, selector.trim().into()))
}

#[cfg(test)]
mod tests {
    use crate::config::for_tests_with;

    fn load(table: &str) -> Result<super::SiteReader, String> {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("config.toml"), format!("[Readers.shop]\n{table}")).unwrap();
        for_tests_with(home.path(), &[]).map(|settings| settings.browser.readers[0].clone())
    }

    #[test]
    fn a_reader_is_read_in_any_letter_case() {
        let table =
            "Site = 'https://a.example/'\npath = '/büro/*'\nDrop = ['.A', 'b']\nfields = 'Price = [a=B]'\nDOI = 'i'";
        let reader = load(table).unwrap();
        assert_eq!((&*reader.path, reader.drop.as_deref()), ("/b%C3%BCro/", Some(".A, b")));
        assert_eq!(reader.fields, [("DOI".into(), "i".into()), ("Price".into(), "[a=B]".into())]);
    }

    #[test]
    fn a_mistake_in_a_reader_is_named_with_its_line() {
        for (table, cause) in [
            ("content = 'main'", "line 2: readers.shop.content is in a reader that needs a site"),
            ("site = 'a.example'", "needs a selector"),
            ("site = 'a.example/b'", "must be a host with no path"),
            ("site = 'a.example'\ncontnet = 'main'", "Did you mean content?"),
            ("site = 'a.example'\nfields = ['[itemprop=price]']", "line 3: readers.shop.fields must be a list such as"),
            ("site = 'a.example'\npath = 'products'", "the start of a path"),
        ] {
            let error = load(table).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
