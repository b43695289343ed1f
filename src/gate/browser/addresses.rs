//! Resolves host names as the browser does, and tells private addresses from public ones.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::{Duration, Instant},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use url::{Host, Url};

use super::{host_rules, proxy::flag};

/// Names are looked up again after this long, and the cache is emptied at this size.
const CACHE_TIME: Duration = Duration::from_secs(60);
const MAX_CACHED: usize = 1000;

/// Finds a name's addresses. A name that does not exist has none.
pub type Resolver = Box<dyn Fn(String) -> BoxFuture<'static, Vec<IpAddr>> + Send + Sync>;

/// Shared, so that a page's many requests to one host wait for one look-up.
type Lookup = Shared<BoxFuture<'static, Vec<IpAddr>>>;

pub struct Addresses {
    host_rules: String,
    resolver: Resolver,
    cache: Mutex<HashMap<String, (Instant, Lookup)>>,
}

fn system_resolver() -> Resolver {
    Box::new(|name| {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name, 0)).await;
            found.into_iter().flatten().map(|socket| socket.ip()).collect()
        })
    })
}

impl Addresses {
    /// Looks names up as a browser with these arguments does.
    pub fn new(browser_args: &[String]) -> Self {
        let host_rules = flag(browser_args, host_rules::FLAG).unwrap_or_default().to_lowercase();
        Self { host_rules, ..Self::with_resolver(system_resolver()) }
    }

    pub fn with_resolver(resolver: Resolver) -> Self {
        Self { host_rules: String::new(), resolver, cache: Mutex::default() }
    }

    /// The socket addresses of the host and port of `url`.
    pub async fn of(&self, url: &Url) -> Vec<SocketAddr> {
        self.find(url, false).await
    }

    /// The same, but a name that was not found is looked up afresh next time, as the network may be back by then.
    pub async fn for_connection(&self, url: &Url) -> Vec<SocketAddr> {
        self.find(url, true).await
    }

    async fn find(&self, url: &Url, forgets_failure: bool) -> Vec<SocketAddr> {
        // A URL leaves the host unparsed under a scheme such as `socks5:`.
        let given = url.host_str().and_then(|host| Host::parse(host).ok()).zip(url.port_or_known_default());
        let Some((host, port)) = given.and_then(|(host, port)| host_rules::apply(&self.host_rules, host, port)) else {
            return Vec::new();
        };
        let ips = match host {
            Host::Ipv4(ip) => vec![ip.into()],
            Host::Ipv6(ip) => vec![ip.into()],
            Host::Domain(name) if is_plainly_private(&Host::Domain(&name)) => {
                vec![Ipv6Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into()]
            }
            Host::Domain(name) => {
                let ips = self.look_up(&name).await;
                if ips.is_empty() && forgets_failure {
                    self.cache.lock().remove(&name);
                }
                ips
            }
        };
        ips.into_iter().map(|ip| SocketAddr::new(ip, port)).collect()
    }

    fn look_up(&self, name: &str) -> Lookup {
        let mut cache = self.cache.lock();
        if let Some((_, lookup)) = cache.get(name).filter(|(since, _)| since.elapsed() < CACHE_TIME) {
            return lookup.clone();
        }
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        let lookup = (self.resolver)(name.to_owned()).shared();
        cache.insert(name.to_owned(), (Instant::now(), lookup.clone()));
        lookup
    }
}

/// Whether it is private with no look-up. The URL parser has already turned forms such as `0x7f.1`
/// into addresses, as a browser does.
pub fn is_plainly_private(host: &Host<&str>) -> bool {
    match *host {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Host::Ipv4(ip) => is_private_ip(ip.into()),
        Host::Ipv6(ip) => is_private_ip(ip.into()),
    }
}

pub fn is_private_ip(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            // "This network", carrier-grade NAT, protocol assignments, multicast and reserved.
            let special = matches!(ip.octets(), [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [224..=255, ..]);
            special || ip.is_loopback() || ip.is_private() || ip.is_link_local()
        }
        IpAddr::V6(ip) => match ip.segments() {
            // These wrap an IPv4 address: compatible (with `::` and `::1`), mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => is_private_ip(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()),
            // Local NAT64; then unique local, link local, site local and multicast.
            [0x64, 0xff9b, 1, ..] | [0xfc00..=0xffff, ..] => true,
            _ => false,
        },
    }
}
