//! Guesses from a control's words whether it pays, sends, deletes or changes. A label can lie or be in
//! another language, so this only adds to the holding of requests.

use url::Url;

use super::{identifier_words, in_list};
use crate::protocol::{Element, ElementKind, Risk};

/// Phrases, separated by commas: English, then German, French, Spanish, Portuguese, Italian and Dutch.
const PHRASES: [(Risk, &str); 4] = [
    (
        Risk::Pay,
        "pay,buy,purchase,donate,subscribe,transfer,withdraw,upgrade,reserve,bid,sell,order now,book now,place order,\
         place your order,confirm order,submit order,complete order,confirm payment,make payment,submit payment,\
         confirm booking,complete booking,kaufen,bezahlen,bestellen,buchen,überweisen,payer,acheter,commander,pagar,\
         comprar,paga,acquista,betalen,kopen",
    ),
    (
        Risk::Send,
        "send,resend,post,publish,tweet,invite,senden,absenden,veröffentlichen,envoyer,publier,enviar,publicar,invia,\
         verzenden,versturen",
    ),
    (
        Risk::Delete,
        "delete,remove,erase,destroy,discard,trash,to trash,empty trash,wipe,purge,revoke,terminate,deactivate,unsubscribe,close account,\
         close my account,cancel order,cancel booking,cancel subscription,cancel my,löschen,entfernen,kündigen,\
         supprimer,eliminar,borrar,excluir,apagar,elimina,verwijderen",
    ),
    (
        Risk::Change,
        "approve,reject,decline,accept,refund,archive,suspend,disable,unfollow,mark as,mark all,cancel this,cancel it,\
         log out,logout,log off,sign out,abmelden,ausloggen,stornieren,déconnexion,déconnecter,cerrar sesión,uitloggen",
    ),
];

/// Chinese and Japanese, which put no spaces between words, and the signs that stand for a word.
const SIGNS: [(Risk, &str); 3] =
    [(Risk::Pay, "支付,付款,购买,購入,支払"), (Risk::Send, "发送,发布,送信,投稿"), (Risk::Delete, "删除,削除,🗑")];

/// Verbs that are nouns too. "Pay now" is a command, and "Pay stubs" names a page.
const ALSO_NOUNS: &str = "pay purchase transfer upgrade post trash reserve bid tweet invite refund archive accept";
/// On a link, such a verb must be followed by one of these, or by a number.
const OBJECTS: &str = "now it this that these all my the a an to with by for from selected invoice bill order \
    balance money funds comment reply message invitation";
/// On a control it counts unless the label ends with one of these.
const PAGE_NOUNS: &str =
    "history guide stubs hours details settings status policy options info summary list log limits";
/// A label that opens with one of these asks about a change, and does not make it.
const QUESTIONS: &str = "how why what when where about";
const LOGINS: &str = "login logon signin anmelden einloggen connexion seconnecter iniciarsesión entrar accedi inloggen";

/// A longer link is a headline, and a longer control a card, whose words say nothing of a click.
const MAX_LINK_WORDS: usize = 4;
const MAX_CONTROL_WORDS: usize = 12;

pub fn of_element(element: &Element) -> Option<Risk> {
    let leads_somewhere = |href: &str| !href.starts_with("javascript:") && !href.ends_with('#');
    match (element.kind, element.href.as_deref()) {
        _ if element.checked.is_some() || element.role == "select" => None,
        (ElementKind::Field, _) => None,
        (ElementKind::Link, Some(href)) if leads_somewhere(href) => of_link(&element.label, href),
        (ElementKind::Link, _) => risk_in(&element.label, MAX_LINK_WORDS, &is_command_on_a_control),
        (ElementKind::Control, _) => of_text(&element.label),
    }
}

pub fn of_text(text: &str) -> Option<Risk> {
    risk_in(text, MAX_CONTROL_WORDS, &is_command_on_a_control)
}

pub fn is_login(label: &str) -> bool {
    let words = identifier_words(label);
    (1..=words.len().min(2)).any(|count| in_list(LOGINS, &words[..count].concat()))
}

pub fn is_login_address(url: &Url) -> bool {
    let is_login = |name: &str| is_login(name) || in_list("session sessions auth authenticate sso 2fa mfa otp", name);
    let last = url.path_segments().and_then(|mut segments| segments.rfind(|segment| !segment.is_empty()));
    last.is_some_and(is_login) || url.query_pairs().any(|(name, value)| in_list("do action", &name) && is_login(&value))
}

fn of_link(label: &str, href: &str) -> Option<Risk> {
    let is_command = |verb: &str, rest: &[&str]| match rest.first() {
        Some(next) => in_list(OBJECTS, next) || next.starts_with(|c: char| c.is_ascii_digit()),
        None => in_list("pay refund accept", verb),
    };
    // Without a record's id, "Cancel" only leaves a form.
    let names_a_record = Url::parse(href).is_ok_and(|url| url.query_pairs().any(|(name, _)| name.ends_with("id")));
    let cancels = label.trim().eq_ignore_ascii_case("cancel") && names_a_record;
    risk_in(label, MAX_LINK_WORDS, &is_command).or(cancels.then_some(Risk::Change))
}

fn is_command_on_a_control(_verb: &str, rest: &[&str]) -> bool {
    !rest.last().is_some_and(|last| in_list(PAGE_NOUNS, last))
}

/// `is_command` judges a verb that is a noun too, by the words after it.
fn risk_in(text: &str, max_words: usize, is_command: &dyn Fn(&str, &[&str]) -> bool) -> Option<Risk> {
    let lower = text.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.first().is_some_and(|first| in_list(QUESTIONS, first)) {
        return None;
    }
    let has_phrase = |phrase: &str| {
        let phrase: Vec<_> = phrase.split(' ').collect();
        let Some(at) = words.windows(phrase.len()).position(|run| run == phrase) else { return false };
        // Whatever its length, a label that opens with the verb means it.
        (at == 0 || words.len() <= max_words)
            && (phrase.len() > 1 || !in_list(ALSO_NOUNS, phrase[0]) || is_command(phrase[0], &words[at + 1..]))
    };
    let phrase = PHRASES.iter().find(|(_, phrases)| phrases.split(',').any(has_phrase));
    let has_sign = |sign: &str| lower.contains(sign) && lower.chars().count() <= max_words * 3;
    phrase.or_else(|| SIGNS.iter().find(|(_, signs)| signs.split(',').any(has_sign))).map(|(risk, _)| *risk)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_label_that_commands_has_a_risk() {
        use ElementKind::{Control, Field, Link};
        for (kind, label, risk) in [
            (Control, "Place order", Some(Risk::Pay)),
            (Control, "Yes, DELETE it", Some(Risk::Delete)),
            (Control, "Jetzt kaufen", Some(Risk::Pay)),
            (Control, "送信する", Some(Risk::Send)),
            (Link, "Delete my account and all of its data", Some(Risk::Delete)),
            (Link, "Ten things to buy before winter", None),
            (Link, "Order history", None),
            (Control, "Add to basket", None),
            (Control, "Posters", None),
            (Field, "Send to", None),
        ] {
            assert_eq!(of_element(&Element { kind, label: label.into(), ..Element::default() }), risk, "{label}");
        }
    }

    fn link(label: &str) -> Option<Risk> {
        let href = Some("https://a.example/x".into());
        of_element(&Element { kind: ElementKind::Link, label: label.into(), href, ..Element::default() })
    }

    #[test]
    fn a_link_that_names_a_place_has_no_risk() {
        for label in [
            "Orders",
            "Payments",
            "Purchase history",
            "Pay stubs",
            "Transfer history",
            "Upgrade guide",
            "Trash",
            "Post office hours",
            "Refund policy",
            "Archive",
            "Cancel",
            "How to unsubscribe",
            "Next post",
        ] {
            assert_eq!(link(label), None, "{label}");
        }
    }

    #[test]
    fn a_link_that_gives_a_command_has_its_risk() {
        for (label, risk) in [
            ("Pay now", Risk::Pay),
            ("Pay $20", Risk::Pay),
            ("Move to trash", Risk::Delete),
            ("Delete history", Risk::Delete),
            ("Approve", Risk::Change),
            ("Log out", Risk::Change),
        ] {
            assert_eq!(link(label), Some(risk), "{label}");
        }
    }
}
