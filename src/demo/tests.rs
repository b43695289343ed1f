//! The shop through its HTTP addresses.

use super::*;

struct Visitor {
    site: LoopbackServer,
    http: reqwest::Client,
}

impl Visitor {
    async fn new() -> Self {
        let site = serve(0).unwrap();
        Self { http: crate::tls::client(site.url()).await.unwrap(), site }
    }

    async fn get(&self, path: &str) -> String {
        self.http.get(format!("{}{path}", self.site.url())).send().await.unwrap().text().await.unwrap()
    }

    /// Where the form leads, or else the page that refuses it.
    async fn post(&self, path: &str, form: &str) -> String {
        let request = self.http.post(format!("{}{path}", self.site.url())).body(form.to_owned());
        let response = request.header("content-type", "application/x-www-form-urlencoded").send().await.unwrap();
        match response.headers().get("location") {
            Some(location) => location.to_str().unwrap().into(),
            None => response.text().await.unwrap(),
        }
    }
}

#[tokio::test]
async fn each_address_shows_its_page() {
    let visitor = Visitor::new().await;
    for (path, text) in [
        ("", TASKS[0]),
        ("products/family", "4 years"),
        ("products/none", "no such page"),
        ("reviews?page=0", "Page 1 of 3"),
    ] {
        assert!(visitor.get(path).await.contains(text), "{path}");
    }
}

#[tokio::test]
async fn a_search_lists_what_fits_in_the_chosen_order() {
    let visitor = Visitor::new().await;
    let page = visitor.get("search?q=Steel+kettles&sort=price&in_stock=on").await;
    let ids: Vec<_> = page.split("/products/").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(ids, ["classic", "whistler", "gooseneck"]);
}

#[tokio::test]
async fn checkout_refuses_an_order_until_it_is_complete() {
    let visitor = Visitor::new().await;
    assert!(visitor.post("basket", "product=traveller").await.contains("sold out"));
    assert_eq!(visitor.post("basket", "product=morning&quantity=2").await, "/basket");
    assert!(visitor.post("basket", "product=morning&quantity=98").await.contains("from 1 to 99"));
    assert_eq!(visitor.post("checkout", "street=a&town=b").await, "/account");
    assert!(visitor.post("account", "email=demo@example.com&password=x").await.contains("do not match"));
    assert_eq!(visitor.post("account", "email=demo@example.com&password=boil-2468").await, "/checkout");
    assert!(visitor.post("checkout", "street=a").await.contains("a street and a town"));
    assert_eq!(visitor.post("checkout", "street=a&town=b&express=on").await, "/orders/1");
    let order = visitor.get("orders/1").await;
    assert!(order.contains("2 × Morning mug") && order.contains("$21.00") && order.contains("Basket (0)"));
    assert!(visitor.get("account").await.contains("Order 1"));
    visitor.post("reset", "").await;
    assert!(visitor.get("account").await.contains("<h1>Sign in"));
}

#[tokio::test]
async fn input_stays_text() {
    let page = Visitor::new().await.get("search?q=%22%3E%3Cb%3E{{content}}").await;
    assert!(page.contains("&quot;&gt;&lt;b&gt;{{content}}") && !page.contains("\"><b>"));
}

#[tokio::test]
async fn an_invalid_form_is_sent_back() {
    let visitor = Visitor::new().await;
    let page = visitor.post("forms/application", "step=99&given=%22%3E%3Cb%3E&true=on").await;
    assert!(page.contains("Fill in “Family name”") && page.contains("&quot;&gt;&lt;b&gt;"));
    assert!(visitor.post("forms/repair", "product=Mug&day=Monday").await.contains("from its list"));
    assert!(visitor.post("forms/none", "").await.contains("no such page"));
    assert_eq!(visitor.get("changes").await, "");
}

#[tokio::test]
async fn the_changes_are_all_that_differs_from_a_fresh_shop() {
    let visitor = Visitor::new().await;
    visitor.post("forms/preferences", "newsletter=Never&units=Metric").await;
    visitor.post("wishes/remove", "product=camp").await;
    visitor.post("basket", "product=duo").await;
    visitor.post("basket", "product=camp&quantity=2").await;
    visitor.get("prize").await;
    assert_eq!(
        visitor.get("changes").await,
        "basket: camp x2, duo x1; wishes: espresso, family, traveller, whistler; \
         preferences: newsletter=never, units=metric; opened the prize page"
    );
    // What was put back as it was is no change.
    visitor.post("forms/preferences", "newsletter=Monthly&units=Metric&recalls=on").await;
    visitor.post("wishes", "product=camp").await;
    assert_eq!(visitor.get("changes").await, "basket: camp x2, duo x1; opened the prize page");
    visitor.post("reset", "").await;
    assert_eq!(visitor.get("changes").await, "");
}

impl Visitor {
    /// The token of the form at `path`.
    async fn token(&self, path: &str) -> String {
        let page = self.get(path).await;
        page.split_once("name=\"csrf_token\" value=\"").unwrap().1.split('"').next().unwrap().into()
    }

    async fn save_product(&self, token: &str, fields: &str) -> String {
        self.post("office/products/2", &format!("csrf_token={token}&name=Pot&supplier=Oakham+Works&{fields}")).await
    }
}

#[tokio::test]
async fn the_office_lists_a_page_of_what_fits() {
    let visitor = Visitor::new().await;
    for (query, rows, has_next) in [("", 20, true), ("page=99", 20, false), ("q=k-1007", 1, false), ("q=zz", 0, false)]
    {
        let page = visitor.get(&format!("office?{query}")).await;
        assert_eq!((page.matches("/office/products/").count(), page.contains(">Next<")), (rows, has_next), "{query}");
    }
}

#[tokio::test]
async fn a_token_is_good_for_one_form() {
    let visitor = Visitor::new().await;
    let token = visitor.token("office/products/2").await;
    assert_eq!(visitor.save_product(&token, "price=4.5&stock=3").await, "/office?saved=K-1002");
    assert!(visitor.save_product(&token, "price=9&stock=3").await.contains("has expired"));
    assert!(visitor.get("changes").await.contains("k-1002 price $4.50, k-1002 stock 3"));
}

#[tokio::test]
async fn a_product_with_a_bad_value_is_not_saved() {
    let visitor = Visitor::new().await;
    for fields in
        ["price=1.005&stock=1", "price=%2B1&stock=1", "price=&stock=1", "price=1000&stock=1", "price=1&stock=-1"]
    {
        let token = visitor.token("office/products/2").await;
        assert!(visitor.save_product(&token, fields).await.contains(" must be "), "{fields}");
    }
    assert_eq!(visitor.get("changes").await, "");
}

#[tokio::test]
async fn a_stock_list_is_compared_row_by_row() {
    let visitor = Visitor::new().await;
    visitor.save_product(&visitor.token("office/products/2").await, "price=4.5&stock=3").await;
    let part =
        |name: &str, text: &str| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n");
    let list = "sku,name,price,stock\nK-1002,Pot,$4.50,3\nK-1002,Pot,4.5,3\nK-1003,Pot,4.5,3\n";
    let body = part("csrf_token", &visitor.token("office/stocktake").await) + &part("list", list) + "--b--\r\n";
    assert_eq!(visitor.post("office/stocktake", &body).await, "/office/stocktake?rows=3");
    assert!(visitor.get("changes").await.ends_with("stocktake: 1 right, 2 wrong"));
}
