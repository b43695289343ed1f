//! A scholarly page's record. Each field comes from the first that has it: citation tags, JSON-LD, Dublin Core.

use serde_json::Value;

use super::{Metadata, Record};
use crate::{config::PAPER_FIELDS, gate::web::html};

const SCHOLARLY_TYPES: [&str; 3] = ["ScholarlyArticle", "MedicalScholarlyArticle", "Thesis"];
/// These are papers only if they have a DOI, since every blog post is an article.
const OTHER_TYPES: [&str; 6] = ["Article", "Book", "Chapter", "CreativeWork", "Dataset", "Report"];

/// `None` for a page that is not a paper's.
pub fn record(metadata: &Metadata) -> Option<Record> {
    let scripts: Vec<Value> = metadata.linked.iter().filter_map(|text| parse(text)).collect();
    let nodes: Vec<_> = scripts.iter().flat_map(nodes).collect();
    let work = nodes.iter().copied().find(|node| is_paper(node)).unwrap_or(&Value::Null);
    let tags = |names: &[&str]| -> Vec<String> {
        let named = |name: &&str| {
            let found = metadata
                .tags
                .iter()
                .filter(|(own, text)| own.replace("dcterms.", "dc.") == *name && !text.trim().is_empty());
            Some(found.map(|(_, text)| html::words(text)).collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        names.iter().find_map(named).unwrap_or_default()
    };
    let linked = |keys: &[&str]| first_of(keys.iter().map(|key| names(&work[key], &nodes)));
    let one = |choices: Vec<Vec<String>>| Vec::from_iter(choices.into_iter().flatten().next());

    let identifiers = [
        tags(&["citation_doi"]),
        identifiers(work),
        tags(&["prism.doi", "dc.identifier.doi"]),
        tags(&["dc.identifier"]),
    ];
    let doi = Vec::from_iter(identifiers.iter().flatten().find_map(|text| doi(text)));
    let is_of_a_paper =
        |kind: &String| ["article", "thesis", "paper"].iter().any(|word| kind.to_lowercase().contains(word));
    let dublin_core_says_so =
        !doi.is_empty() || tags(&["dc.type"]).iter().any(is_of_a_paper) || !tags(&["prism.publicationname"]).is_empty();
    let title = one(vec![
        tags(&["citation_title", "bepress_citation_title"]),
        linked(&["headline", "name"]),
        if dublin_core_says_so { tags(&["dc.title"]) } else { Vec::new() },
    ]);
    if title.is_empty() && doi.is_empty() {
        return None;
    }
    let authors = first_of([
        tags(&["citation_author", "bepress_citation_author"]),
        tags(&["citation_authors"]).iter().flat_map(|all| all.split(';')).map(str::to_owned).collect(),
        linked(&["author", "creator"]),
        tags(&["dc.creator", "dc.creator.personalname", "dc.contributor"]),
    ]);
    let source = one(vec![
        tags(&["citation_journal_title", "citation_conference_title", "citation_inbook_title", "citation_book_title"]),
        periodical(&work["isPartOf"], &nodes),
        tags(&["prism.publicationname", "citation_dissertation_institution", "citation_technical_report_institution"]),
        tags(&["citation_arxiv_id"]).iter().map(|_| "arXiv".into()).collect(),
        tags(&["dc.source", "citation_publisher", "dc.publisher"]),
        linked(&["publisher"]),
    ]);
    let date = one(vec![
        tags(&["citation_publication_date", "citation_date", "citation_online_date", "citation_year"]),
        linked(&["datePublished"]),
        tags(&["prism.publicationdate", "dc.issued", "dc.date.issued", "dc.date"]),
    ]);
    let summary = one(vec![
        tags(&["citation_abstract"]),
        linked(&["abstract"]),
        tags(&["dc.abstract", "dc.description.abstract", "dc.description"]),
        linked(&["description"]),
    ]);
    let values = [title, authors, source, date, doi, summary];
    Some(PAPER_FIELDS.iter().map(|(_, label)| (*label).to_owned()).zip(values).collect())
}

/// The DOI that `text` is, in any of its spellings: bare, `doi:…`, `info:doi/…` or a resolver's address.
pub fn doi(text: &str) -> Option<String> {
    let (before, from) = text.trim().split_at(text.trim().find("10.")?);
    let (registrant, suffix) = from[3..].split_once('/').or_else(|| from[3..].split_once("%2F"))?;
    let suffix = suffix.split_whitespace().next()?;
    let is_registrant = registrant.len() >= 4 && registrant.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    (is_registrant && (before.is_empty() || before.to_lowercase().contains("doi")))
        .then(|| format!("10.{registrant}/{suffix}"))
}

/// Publishers leave line breaks inside strings, which JSON forbids.
fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(&text.replace(['\n', '\r', '\t'], " ")).ok()
}

/// The things that a script describes. What they cite is not among them.
fn nodes(value: &Value) -> Vec<&Value> {
    let own = items(value).iter().filter(|item| item.is_object());
    own.flat_map(|node| [vec![node], nodes(&node["@graph"]), nodes(&node["mainEntity"])].concat()).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_paper(node: &Value) -> bool {
    let is_among = |types: &[&str]| {
        let mut own = items(&node["@type"]).iter().filter_map(|name| name.as_str()?.rsplit(['/', ':']).next());
        own.any(|name| types.contains(&name))
    };
    is_among(&SCHOLARLY_TYPES) || (is_among(&OTHER_TYPES) && identifiers(node).iter().any(|text| doi(text).is_some()))
}

fn identifiers(work: &Value) -> Vec<String> {
    let all = ["doi", "identifier", "sameAs", "@id", "url"].into_iter().flat_map(|key| items(&work[key]));
    all.filter_map(|item| item.as_str().or(item["value"].as_str())).map(str::to_owned).collect()
}

/// A thing may stand elsewhere in the script, under its `@id`.
fn resolved<'a>(item: &'a Value, nodes: &[&'a Value]) -> &'a Value {
    let is_reference = item.as_object().is_some_and(|fields| fields.len() == 1) && item["@id"].is_string();
    is_reference.then(|| nodes.iter().copied().find(|node| node["@id"] == item["@id"])).flatten().unwrap_or(item)
}

/// The text of each item, or else its name.
fn names(value: &Value, nodes: &[&Value]) -> Vec<String> {
    let name = |item: &Value| {
        let whole = [item, &item["name"], &item["@value"]].into_iter().find_map(Value::as_str);
        let parts = || ["givenName", "familyName"].map(|key| item[key].as_str().unwrap_or_default()).join(" ");
        html::words(&whole.map_or_else(parts, str::to_owned))
    };
    items(value).iter().take(5000).map(|item| name(resolved(item, nodes))).filter(|name| !name.is_empty()).collect()
}

/// An article is part of an issue, that of a volume, and that of the periodical with the name.
fn periodical(part_of: &Value, nodes: &[&Value]) -> Vec<String> {
    let outer = |value| items(value).first().map(|item| resolved(item, nodes)).filter(|item| !item.is_null());
    let chain: Vec<_> = std::iter::successors(outer(part_of), |part| outer(&part["isPartOf"])).take(4).collect();
    first_of(chain.into_iter().rev().map(|part| names(part, nodes)))
}

fn first_of(choices: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    choices.into_iter().find(|values| !values.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::heading, *};

    fn read(tags: &str, linked: &[&str]) -> String {
        let tags =
            tags.split('|').filter_map(|tag| tag.split_once('=')).map(|(a, b)| (a.trim().into(), b.into())).collect();
        let metadata =
            Metadata { tags, linked: linked.iter().map(|&text| text.into()).collect(), ..Metadata::default() };
        heading(None, &metadata).trim().replace('\n', " | ")
    }

    const WHOLE: &str =
        "Title: Tides | Authors: Ana Li; Bo Ek | Venue: Sea | Date: 2024 | DOI: 10.1234/a(1) | Abstract: At p < 0.05.";

    #[test]
    fn each_vocabulary_gives_the_whole_record() {
        let citation =
            "citation_title=Tides|citation_authors=Ana Li;Bo Ek;|citation_journal_title=Sea|citation_date=2024|
            citation_doi=doi:10.1234/a(1)|citation_abstract=<p>At p < 0.05.</p>|dc.title=Other";
        let dublin_core = "dc.title=Tides|dc.creator=Ana Li|dc.creator=Bo Ek|dc.source=Sea|dcterms.issued=2024|
            dc.identifier=ISSN 1|dc.identifier=info:doi/10.1234/a(1)|dc.description=At p &lt; 0.05.";
        let linked = json!({"@graph": [
            {"@id": "#bo", "givenName": "Bo", "familyName": "Ek"},
            {"@type": "WebPage", "name": "Home", "mainEntity": {
                "@type": ["schema:ScholarlyArticle"], "headline": "Tides", "author": [{"name": "Ana Li"}, {"@id": "#bo"}],
                "isPartOf": {"name": "Issue 2", "isPartOf": {"isPartOf": {"name": "Sea"}}}, "datePublished": "2024",
                "identifier": [{"value": "123"}], "sameAs": "https://doi.org/10.1234%2Fa(1)", "description": "At p < 0.05.",
            }},
        ]});
        assert_eq!(read(citation, &[]), WHOLE);
        assert_eq!(read(dublin_core, &[]), WHOLE);
        assert_eq!(read("", &["{broken", &linked.to_string().replace("At p", "At\np")]), WHOLE);
    }

    #[test]
    fn an_ordinary_page_is_no_paper() {
        let post = json!({"@type": "Article", "headline": "Ten kettles", "url": "https://a.example/10.2024/kettles",
            "citation": {"@type": "ScholarlyArticle", "name": "Cited"}});
        assert_eq!(
            read("dc.title=Council tax|dc.creator=The council|description=Pay it", &[&post.to_string(), "7"]),
            ""
        );
    }
}
