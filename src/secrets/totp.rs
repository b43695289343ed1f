//! One-time codes, as RFC 6238 defines them.

use ring::hmac;
use url::Url;

pub struct Totp {
    /// The key in base32.
    pub seed: String,
    key: hmac::Key,
    digits: u32,
    period: u64,
}

impl Totp {
    pub fn is_address(text: &str) -> bool {
        text.trim_start().get(..8).is_some_and(|scheme| scheme.eq_ignore_ascii_case("otpauth:"))
    }

    /// Reads a base32 key as sites print it, or the `otpauth:` address in their QR code.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let address = Self::is_address(text).then(|| Url::parse(text.trim())).transpose();
        let address = address.map_err(|_| "its otpauth address is unreadable")?;
        if address.as_ref().is_some_and(|url| !url.host_str().is_some_and(|kind| kind.eq_ignore_ascii_case("totp"))) {
            return Err("only otpauth://totp/ is supported");
        }
        let option = |name: &str| {
            let mut pairs = address.as_ref()?.query_pairs();
            pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_uppercase())
        };
        let seed = if address.is_some() { option("secret").unwrap_or_default() } else { text.to_uppercase() };
        let seed = seed.replace(|c: char| c.is_whitespace() || c == '-' || c == '=', "");
        let key = base32(&seed).filter(|key| key.len() >= 5).ok_or("its key must be 8 or more base32 characters")?;
        let algorithm = match option("algorithm").as_deref() {
            None | Some("SHA1") => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            Some("SHA256") => hmac::HMAC_SHA256,
            Some("SHA512") => hmac::HMAC_SHA512,
            Some(_) => return Err("its algorithm must be SHA1, SHA256 or SHA512"),
        };
        let digits = option("digits").map_or(Some(6), |digits| digits.parse().ok());
        let period = option("period").map_or(Some(30), |period| period.parse().ok());
        Ok(Self {
            key: hmac::Key::new(algorithm, &key),
            digits: digits.filter(|digits| (6..=9).contains(digits)).ok_or("its codes must have 6 to 9 digits")?,
            period: period.filter(|&period| period > 0).ok_or("its period must be a number of seconds above 0")?,
            seed,
        })
    }

    /// The code at this many seconds since the Unix epoch.
    pub fn code(&self, time: u64) -> String {
        let tag = hmac::sign(&self.key, &(time / self.period).to_be_bytes());
        let hash = tag.as_ref();
        let offset = usize::from(hash[hash.len() - 1] & 15);
        let number = hash[offset..offset + 4].iter().fold(0, |number, &byte| number << 8 | u32::from(byte));
        format!("{:01$}", (number & 0x7fff_ffff) % 10_u32.pow(self.digits), self.digits as usize)
    }
}

/// Sites give keys of any length, so the last bytes are padded out and cut again.
fn base32(text: &str) -> Option<Vec<u8>> {
    let padded = format!("{text:A<0$}", text.len().next_multiple_of(8));
    let mut bytes = data_encoding::BASE32_NOPAD.decode(padded.as_bytes()).ok()?;
    bytes.truncate(text.len() * 5 / 8);
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// "1234567890" in base32.
    const TEN: &str = "GEZDGNBVGY3TQOJQ";

    #[test]
    fn codes_match_appendix_b_of_the_rfc() {
        let keys =
            [("SHA1", TEN.repeat(2)), ("sha256", TEN.repeat(3) + "GEZA===="), ("SHA512", TEN.repeat(6) + "GEZDGNA=")];
        for (time, codes) in [
            (59, ["94287082", "46119246", "90693936"]),
            (1_111_111_109, ["07081804", "68084774", "25091201"]),
            (1_111_111_111, ["14050471", "67062674", "99943326"]),
            (1_234_567_890, ["89005924", "91819424", "93441116"]),
            (2_000_000_000, ["69279037", "90698825", "38618901"]),
            (20_000_000_000, ["65353130", "77737706", "47863826"]),
        ] {
            for ((algorithm, key), code) in keys.iter().zip(codes) {
                let address = format!("otpauth://totp/Shop:me?secret={key}&digits=8&algorithm={algorithm}");
                assert_eq!(Totp::parse(&address).unwrap().code(time), code, "{algorithm} at {time}");
            }
        }
    }

    #[test]
    fn keys_are_read_as_sites_print_them() {
        assert_eq!(Totp::parse("gezd gnbv gy3t qojq GEZD-GNBV-GY3T-QOJQ\n").unwrap().code(59), "287082");
        assert_eq!(Totp::parse(&format!("otpauth://totp/a?secret={TEN}{TEN}&period=60")).unwrap().code(119), "287082");
    }

    #[test]
    fn a_bad_key_is_explained() {
        for (text, cause) in [
            ("not base32!", "base32"),
            ("otpauth://totp/a", "base32"),
            ("otpauth://hotp/a?secret=GEZDGNBV", "only otpauth://totp/"),
            ("otpauth://totp/a?secret=GEZDGNBV&digits=40", "digits"),
            ("otpauth://totp/a?secret=GEZDGNBV&period=0", "period"),
            ("otpauth://totp/a?secret=GEZDGNBV&algorithm=MD5", "algorithm"),
        ] {
            assert!(Totp::parse(text).is_err_and(|problem| problem.contains(cause)), "{text}");
        }
    }
}
