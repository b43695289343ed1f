use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use tempfile::TempDir;

use super::{reading::decode, *};

/// A run that was given `in/a.csv`, and writes into `out`. `secret.txt` is there too.
fn run() -> (TempDir, RunFiles) {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("in")).unwrap();
    ["in/a.csv", "secret.txt"].into_iter().for_each(|name| fs::write(home.path().join(name), "x").unwrap());
    let files = RunFiles::given(vec![home.path().join("in/a.csv")]).for_run(home.path().join("out"), Vec::new(), drop);
    (home, files)
}

fn write(files: &RunFiles, name: &str, text: &str, agent: u32) -> Result<PathBuf, FileError> {
    files.write(name, &Content::Text(text.into()), Writer { agent, is_script: false })
}

fn workbook_text(bytes: &[u8]) -> String {
    Document::Workbook(workbook::sheets_of(bytes).unwrap()).into_text()
}

fn encoded(format: FileFormat, text: &str) -> String {
    format.encode(text).map_or_else(|error| format!("error: {error}"), |bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn a_file_is_found_however_the_user_spelled_it() {
    let (home, files) = run();
    let path = home.path().join("in/a.csv");
    for name in ["a.csv", "in/a.csv", "@~/in/a.csv", "@\"../a.csv\"", path.to_str().unwrap()] {
        assert_eq!(files.find(name).unwrap(), path, "{name}");
    }
}

#[test]
fn no_other_file_is_found() {
    let (home, files) = run();
    for name in [home.path().join("secret.txt").to_str().unwrap(), "in/../secret.txt", "", "..", "/", ".csv"] {
        assert_eq!(files.find(name).unwrap_err().to_string(), "this run has no such file. It has a.csv", "{name}");
    }
}

#[test]
fn a_name_that_two_files_have_needs_a_path() {
    let (_home, files) = run();
    let written = write(&files, "a.csv", "id\n1", 0).unwrap();
    assert!(matches!(files.find("a.csv"), Err(FileError::Ambiguous(_))));
    assert_eq!(files.find("out/a.csv").unwrap(), written);
}

#[test]
fn one_runs_files_are_not_anothers() {
    let home = tempfile::tempdir().unwrap();
    let [first, second] = ["1", "2"].map({
        let given = RunFiles::default();
        let home = home.path();
        move |name| given.for_run(home.join(name), Vec::new(), drop)
    });
    write(&first, "a.txt", "x", 0).unwrap();
    assert!(matches!(second.find("a.txt"), Err(FileError::NoFiles)));
}

#[test]
fn nothing_is_written_outside_the_folder_or_as_a_program() {
    let (home, files) = run();
    for name in ["../a.txt", "/a.txt", "b\\a.txt", ".env.txt", "-rf.txt", "a\u{202e}.txt", "a.sh", "a.html", "a", ""] {
        assert!(write(&files, name, "x", 0).is_err(), "{name}");
    }
    assert!(!home.path().join("out").exists());
}

#[test]
fn a_run_replaces_its_own_file() {
    let (_home, files) = run();
    write(&files, "b.txt", "one", 0).unwrap();
    assert_eq!(fs::read_to_string(write(&files, "b.txt", "two", 0).unwrap()).unwrap(), "two\n");
}

#[test]
fn a_file_that_the_user_made_or_edited_is_kept() {
    let (home, files) = run();
    write(&files, "edited.txt", "one", 0).unwrap();
    for name in ["edited.txt", "made.txt"] {
        fs::write(home.path().join("out").join(name), "mine").unwrap();
        assert!(matches!(write(&files, name, "two", 0), Err(FileError::NotOwn)));
        assert_eq!(fs::read_to_string(home.path().join("out").join(name)).unwrap(), "mine");
    }
}

#[test]
fn a_csv_file_holds_only_the_rows() {
    for text in [
        "id,name\n007,Ada",
        "\r\nid,name\r\n\r\n007,Ada\r\n",
        "id\tname\n007\tAda",
        "Here, then:\n```csv\nid,name\n007,Ada\n```\nDone.",
    ] {
        assert_eq!(encoded(FileFormat::Csv, text), "id,name\n007,Ada\n", "{text}");
    }
}

#[test]
fn cells_survive_being_written() {
    for text in [
        "a;b\n1,5;-2,5\n",
        "a,b\n\"x, \"\"y\"\"\n```\n\",5\"\" nail\n".replace("5\"\" nail", "\"5\"\" nail\"").as_str(),
        "one\n-3.5%\n",
    ] {
        assert_eq!(encoded(FileFormat::Csv, text), text);
    }
}

#[test]
fn what_is_not_rows_is_refused_with_its_cause() {
    for (text, cause) in [
        ("Here are the orders:\nid,name\n1,Ada", "line 2 has 2 cells and the first has 1"),
        ("id,name\n1,Ada\nThat is all.", "line 3 has 1 cells"),
        ("id,name\n1,\"Ada\n2,Bo", "never closed"),
        ("| id |\n|---|\n| 1 |", "Markdown table"),
        ("```\na\n```\n```\nb\n```", "several code blocks"),
        ("I saved it, as you asked.", "a sentence"),
        (" \n", "no rows"),
    ] {
        assert!(encoded(FileFormat::Csv, text).contains(cause), "{text}: {}", encoded(FileFormat::Csv, text));
    }
}

#[test]
fn a_cell_that_begins_like_a_formula_stays_text() {
    let written = encoded(FileFormat::Csv, "a,b,c,d\n=1+1,-2+3,@x;+y,-4.5");
    assert_eq!(written, "a,b,c,d\n'=1+1,'-2+3,'@x;'+y,-4.5\n");
}

#[test]
fn no_formula_begins_where_another_separator_would_split_a_cell() {
    assert_eq!(
        encoded(FileFormat::Csv, "a;b\nx,=1+1;\"- tea\n- jam\n-cmd|x\""),
        "a;b\nx,'=1+1;\"'- tea\n- jam\n'-cmd|x\"\n"
    );
}

#[test]
fn a_comma_in_a_header_does_not_become_the_separator() {
    assert_eq!(encoded(FileFormat::Tsv, "Name;Price, EUR\nTea;3,50"), "Name\tPrice, EUR\nTea\t3,50\n");
}

#[test]
fn one_worker_does_not_replace_anothers_file() {
    let (_home, files) = run();
    write(&files, "b.txt", "one", 1).unwrap();
    assert!(matches!(write(&files, "b.txt", "two", 2), Err(FileError::OtherWriter)));
}

#[test]
fn a_json_file_holds_only_json() {
    assert_eq!(encoded(FileFormat::Json, "Sure:\n```json\n[1]\n```"), "[1]\n");
    assert!(encoded(FileFormat::Json, "It is [1].").starts_with("error: it is not JSON"));
}

#[test]
fn a_written_workbook_keeps_identifiers_whole() {
    let rows = "id,card,sum,note\n007,4111111111111111111,-19.50,=1+1\n";
    let text = workbook_text(&FileFormat::Xlsx.encode(rows).unwrap());
    assert_eq!(text, format!("## Sheet Sheet1\n\n{rows}\n"));
}

#[test]
fn a_workbooks_cells_read_as_they_were_meant() {
    let mut book = Workbook::new();
    let format = |code| Format::new().set_num_format(code);
    let sheet = book.add_worksheet().set_name("Prices").unwrap();
    sheet.write_number_with_format(3, 2, 7, &format("000")).unwrap();
    sheet.write_number(3, 3, 0.1 + 0.2).unwrap();
    sheet.write_number_with_format(3, 4, 0.075, &format("0.0%")).unwrap();
    sheet.write_with_format(3, 5, ExcelDateTime::from_ymd(2026, 2, 1).unwrap(), &format("dd/mm/yyyy")).unwrap();
    sheet.write_number_with_format(3, 6, 1.5, &format("[h]:mm")).unwrap();
    sheet.write_string(1_000_000, 16_000, "far").unwrap();
    book.add_worksheet().set_hidden(true).write_string(0, 0, "unseen").unwrap();
    let text = workbook_text(&book.save_to_buffer().unwrap());
    assert_eq!(text, "## Sheet Prices\n\n007,0.3,7.5%,2026-02-01,36:00:00,\n,,,,,far\n\n");
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let utf16: Vec<_> = "\u{feff}é,1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["é,1\n".as_bytes(), "\u{feff}é,1\r\n".as_bytes(), "é,1\r".as_bytes(), &utf16] {
        assert_eq!(decode(bytes).unwrap(), "é,1\n");
    }
}

#[test]
fn another_encoding_is_refused_rather_than_misread() {
    assert!(matches!(decode(b"caf\xe9,1\n"), Err(FileError::NotText)));
}
