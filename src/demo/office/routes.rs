//! The back office's addresses and pages.

use axum::{
    Form,
    extract::{Path, Query},
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::Response,
    routing::get,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::records::{Office, RecordForm, SUPPLIERS};
use crate::demo::{
    pages::ShopPage,
    routes::{ShopRouter, ShopState, not_found, redirect, refuse, show},
    template::template,
};

const ROWS_PER_PAGE: usize = 20;

pub fn router() -> ShopRouter {
    let download = |text: &'static str| {
        get(async move || ([(CONTENT_TYPE, "text/csv"), (CONTENT_DISPOSITION, "attachment")], text))
    };
    let files = async |shop: ShopState| show(&*shop.lock().await, framed("Price files", template!("office/files")));
    ShopRouter::new()
        .route("/office", get(list))
        .route("/office/products/{number}", get(edit).post(save))
        .route("/office/files", get(files))
        .route("/office/files/prices-may.csv", download(include_str!("../../../assets/demo/office/prices-may.csv")))
        .route("/office/files/prices-june.csv", download(include_str!("../../../assets/demo/office/prices-june.csv")))
        .route("/office/stocktake", get(stocktake).post(hand_in))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListQuery {
    q: String,
    page: String,
    /// The SKU of the product that was just saved.
    saved: String,
    /// The rows of the stock list that was just handed in.
    rows: String,
}

fn framed(title: &str, content: Markup) -> ShopPage {
    ShopPage::new(title, template!("office/frame", content = content))
}

fn status(text: Option<String>) -> Markup {
    html! { @if let Some(text) = text { p.saved role="status" { (text) } } }
}

async fn list(shop: ShopState, Query(query): Query<ListQuery>) -> Response {
    let shop = shop.lock().await;
    let (records, wanted) = (&shop.office.records, query.q.trim().to_lowercase());
    let found = (1..).zip(records).filter(|(_, it)| format!("{} {}", it.sku, it.name).to_lowercase().contains(&wanted));
    let found: Vec<(usize, _)> = found.collect();
    let pages = found.len().div_ceil(ROWS_PER_PAGE).max(1);
    let page = query.page.parse().unwrap_or(1).clamp(1, pages);
    let address = |page: usize| {
        let mut address = url::form_urlencoded::Serializer::for_suffix("/office?".to_owned(), "/office?".len());
        address.extend_pairs((!wanted.is_empty()).then_some(("q", &wanted)));
        address.append_pair("page", &page.to_string()).finish()
    };
    let rows = html! {
        @for (number, record) in found.iter().skip((page - 1) * ROWS_PER_PAGE).take(ROWS_PER_PAGE) {
            tr {
                td { a href={ "/office/products/" (number) } { (record.sku) } }
                td { (record.name) }
                td { (record.supplier) }
                td { (record.price) }
                td { (record.stock) }
                td { @if record.on_sale { "Yes" } @else { "No" } }
            }
        }
    };
    let links = html! {
        @if page > 1 { a href=(address(page - 1)) { "Previous" } }
        @if page < pages { a href=(address(page + 1)) { "Next" } }
    };
    let saved = records.iter().find(|it| it.sku == query.saved).map(|it| format!("{} was saved.", it.sku));
    let place = format!("{} of {} products. Page {page} of {pages}.", found.len(), records.len());
    let content =
        template!("office/list", status = status(saved), query = query.q, place = place, links = links, rows = rows);
    show(&shop, framed("Products", content))
}

fn index(office: &Office, number: &str) -> Option<usize> {
    number.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < office.records.len())
}

fn form_page(office: &mut Office, index: usize, form: &RecordForm) -> ShopPage {
    let token = office.issue_token();
    let suppliers = html! { @for name in SUPPLIERS { option selected[name == form.supplier] { (name) } } };
    let on_sale = html! { input #on_sale type="checkbox" name="on_sale" checked[form.on_sale.is_some()]; };
    let sku = &office.records[index].sku;
    let content = template!(
        "office/product",
        sku = sku,
        token = token,
        name = form.name,
        suppliers = suppliers,
        price = form.price,
        stock = form.stock,
        on_sale = on_sale,
    );
    framed(&format!("Edit {sku}"), content)
}

async fn edit(shop: ShopState, Path(number): Path<String>) -> Response {
    let mut shop = shop.lock().await;
    let Some(index) = index(&shop.office, &number) else { return not_found(&shop) };
    let form = shop.office.records[index].form();
    let page = form_page(&mut shop.office, index, &form);
    show(&shop, page)
}

async fn save(shop: ShopState, Path(number): Path<String>, Form(form): Form<RecordForm>) -> Response {
    let mut shop = shop.lock().await;
    let Some(index) = index(&shop.office, &number) else { return not_found(&shop) };
    match shop.office.save(index, &form) {
        Ok(()) => redirect(&format!("/office?saved={}", shop.office.records[index].sku)),
        Err(problem) => {
            let page = form_page(&mut shop.office, index, &form);
            refuse(&shop, page, problem)
        }
    }
}

fn stocktake_page(office: &mut Office, rows: Option<usize>) -> ShopPage {
    let taken = status(rows.map(|rows| format!("Thank you. The list has {rows} rows.")));
    framed("Stocktake", template!("office/stocktake", status = taken, token = office.issue_token()))
}

async fn stocktake(shop: ShopState, Query(query): Query<ListQuery>) -> Response {
    let mut shop = shop.lock().await;
    let page = stocktake_page(&mut shop.office, query.rows.parse().ok());
    show(&shop, page)
}

async fn hand_in(shop: ShopState, body: String) -> Response {
    let mut shop = shop.lock().await;
    let office = &mut shop.office;
    match office.use_token(part(&body, "csrf_token")).and_then(|()| office.take_stock_list(part(&body, "list"))) {
        Ok(rows) => redirect(&format!("/office/stocktake?rows={rows}")),
        Err(problem) => {
            let page = stocktake_page(office, None);
            refuse(&shop, page, problem)
        }
    }
}

/// A field of a multipart form, whose first line is its boundary.
fn part<'a>(body: &'a str, name: &str) -> &'a str {
    let parts = body.split(body.lines().next().unwrap_or_default()).filter_map(|part| part.split_once("\r\n\r\n"));
    let mut named = parts.filter(|(headers, _)| headers.contains(&format!(" name=\"{name}\"")));
    named.next().map_or("", |(_, content)| content.trim_end())
}
