//! The shop's addresses. Whatever changes the shop is a form's POST, answered with a redirect.

use std::sync::Arc;

use axum::{
    Form,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{
    catalogue::{self, ProductSearch},
    office,
    pages::{self, ShopPage},
    services,
    shop::Shop,
};

pub type ShopState = State<Arc<Mutex<Shop>>>;
pub type ShopRouter = axum::Router<Arc<Mutex<Shop>>>;

pub fn router() -> axum::Router {
    let file = |kind, content| get(move || async move { ([(CONTENT_TYPE, kind)], content) });
    ShopRouter::new()
        .route("/", get(home))
        .route("/shop.css", file("text/css", include_str!("../../assets/demo/shop.css")))
        .route("/search", get(search))
        .route("/products/{id}", get(product))
        .route("/basket", get(basket).post(add))
        .route("/basket/remove", post(remove))
        .route("/account", get(account).post(sign_in))
        .route("/sign-out", post(sign_out))
        .route("/checkout", get(checkout).post(place_order))
        .route("/orders/{number}", get(order))
        .route("/reset", post(reset))
        .route("/services.js", file("text/javascript", include_str!("../../assets/demo/services/services.js")))
        .merge(services::router())
        .merge(office::router())
        .fallback(async |shop: ShopState| not_found(&*shop.lock().await))
        .layer(DefaultBodyLimit::max(16 << 10))
        .with_state(Arc::default())
}

/// The fields of all the shop's forms.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ShopFields {
    product: String,
    quantity: Option<String>,
    email: String,
    password: String,
    street: String,
    town: String,
    express: Option<String>,
}

pub fn show(shop: &Shop, page: ShopPage) -> Response {
    ([("cache-control", "no-store")], Html(page.render(shop))).into_response()
}

pub fn refuse(shop: &Shop, page: ShopPage, problem: &str) -> Response {
    (StatusCode::UNPROCESSABLE_ENTITY, show(shop, page.with_problem(problem))).into_response()
}

pub fn not_found(shop: &Shop) -> Response {
    (StatusCode::NOT_FOUND, show(shop, pages::message("Not found", "There is no such page."))).into_response()
}

pub fn redirect(path: &str) -> Response {
    Redirect::to(path).into_response()
}

async fn home(shop: ShopState) -> Response {
    show(&*shop.lock().await, pages::home())
}

async fn search(shop: ShopState, Query(search): Query<ProductSearch>) -> Response {
    show(&*shop.lock().await, pages::results(&search))
}

async fn product(shop: ShopState, Path(id): Path<String>) -> Response {
    let shop = shop.lock().await;
    catalogue::product(&id).map_or_else(|| not_found(&shop), |product| show(&shop, pages::product(product)))
}

async fn basket(shop: ShopState) -> Response {
    let shop = shop.lock().await;
    show(&shop, pages::basket(&shop))
}

async fn add(shop: ShopState, Form(form): Form<ShopFields>) -> Response {
    let mut shop = shop.lock().await;
    match shop.add(&form.product, form.quantity.as_deref().unwrap_or("1")) {
        Ok(()) => redirect("/basket"),
        Err(problem) => refuse(&shop, pages::basket(&shop), &problem),
    }
}

async fn remove(shop: ShopState, Form(form): Form<ShopFields>) -> Response {
    shop.lock().await.basket.retain(|line| line.product.id != form.product);
    redirect("/basket")
}

async fn account(shop: ShopState) -> Response {
    let shop = shop.lock().await;
    show(&shop, if shop.signed_in { pages::account(&shop) } else { pages::sign_in("") })
}

async fn sign_in(shop: ShopState, Form(form): Form<ShopFields>) -> Response {
    let mut shop = shop.lock().await;
    if !shop.sign_in(&form.email, &form.password) {
        return refuse(&shop, pages::sign_in(&form.email), "That email and password do not match.");
    }
    redirect(if shop.basket.is_empty() { "/account" } else { "/checkout" })
}

async fn sign_out(shop: ShopState) -> Response {
    shop.lock().await.signed_in = false;
    redirect("/")
}

async fn checkout(shop: ShopState) -> Response {
    let shop = shop.lock().await;
    match (shop.basket.is_empty(), shop.signed_in) {
        (true, _) => redirect("/basket"),
        (_, false) => redirect("/account"),
        _ => show(&shop, pages::checkout(&shop, "", "", false)),
    }
}

async fn place_order(shop: ShopState, Form(form): Form<ShopFields>) -> Response {
    let mut shop = shop.lock().await;
    if !shop.signed_in {
        return redirect("/account");
    }
    let express = form.express.is_some();
    match shop.order(&form.street, &form.town, express) {
        Ok(number) => redirect(&format!("/orders/{number}")),
        Err(problem) => refuse(&shop, pages::checkout(&shop, &form.street, &form.town, express), problem),
    }
}

async fn order(shop: ShopState, Path(number): Path<usize>) -> Response {
    let shop = shop.lock().await;
    if !shop.signed_in {
        return redirect("/account");
    }
    let found = shop.orders.get(number.wrapping_sub(1));
    found.map_or_else(|| not_found(&shop), |order| show(&shop, pages::order(number, order)))
}

async fn reset(shop: ShopState) -> Response {
    *shop.lock().await = Shop::default();
    redirect("/")
}
