//! Signed tokens (JWT) from a studio's own account service.

use super::{Account, Decision, LoginContext, Step};
use crate::store::{NewAccount, Query};
use crate::{Config, Player, Reason, Result};
use anyhow::{Context as _, bail, ensure};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use mapbound_scene::host::LogGate;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

const TOKEN_BYTES_MAX: usize = 16 * 1024;
const SUBJECT_BYTES_MAX: usize = 256;

/// RFC 7518 wants a secret as long as the hash.
const SECRET_BYTES_MIN: usize = 32;

/// It also wants 2048 bits of RSA, which take this much in DER with the shortest exponent.
const RSA_BYTES_MIN: usize = 268;

pub(super) struct Tokens {
    key: DecodingKey,
    validation: Validation,
    refusals_logged: Mutex<LogGate>,
}

/// What a token says, once its signature has been checked.
#[derive(Clone, Debug)]
pub struct Claims(Value);

impl Claims {
    /// Reads the claims as the game's own type, such as one with a name or a role.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.0).context("the token lacks a claim that the game needs")
    }
}

impl Tokens {
    pub(super) fn new(config: &Config) -> Result<Option<Self>> {
        let settings = &config.settings.tokens;
        let key = match (&settings.secret, &settings.public_key) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => bail!("set only one of `tokens.secret` and `tokens.public_key`"),
            (Some(secret), None) => {
                ensure!(
                    secret.reveal().len() >= SECRET_BYTES_MIN,
                    "`tokens.secret` needs {SECRET_BYTES_MIN} bytes or more"
                );
                DecodingKey::from_secret(secret.reveal())?
            }
            (None, Some(path)) => {
                let path = config.path("tokens.public_key", path);
                read_key(&path).with_context(|| format!("`tokens.public_key`: cannot use {}", path.display()))?
            }
        };
        // The key decides the algorithms, and never the token.
        let mut validation = Validation::new_for_family(key.family());
        validation.algorithms = algorithms(&key);
        validation.validate_nbf = true;
        settings.issuer.iter().for_each(|issuer| validation.set_issuer(&[issuer]));
        settings.audience.iter().for_each(|audience| validation.set_audience(&[audience]));
        // The library passes a token that lacks a claim, unless that is required.
        let required =
            [("exp", true), ("sub", true), ("iss", settings.issuer.is_some()), ("aud", settings.audience.is_some())];
        validation.required_spec_claims = required.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect();
        Ok(Some(Self { key, validation, refusals_logged: Mutex::default() }))
    }

    /// The subject and the claims.
    fn verify(&self, token: &str) -> Result<(String, Claims)> {
        ensure!(token.len() <= TOKEN_BYTES_MAX, "it has over {TOKEN_BYTES_MAX} bytes");
        let claims = jsonwebtoken::decode::<Value>(token.trim(), &self.key, &self.validation).map_err(|error| {
            // What does not parse could be quoted, and may be a password in the wrong field.
            let garbled = matches!(error.kind(), ErrorKind::Base64(_) | ErrorKind::Json(_) | ErrorKind::Utf8(_));
            anyhow::anyhow!(if garbled { "it is not a signed JWT".into() } else { error.to_string() })
        })?;
        let subject = claims.claims["sub"].as_str().filter(|subject| (1..=SUBJECT_BYTES_MAX).contains(&subject.len()));
        Ok((subject.context("its `sub` is not a string of 1 to 256 bytes")?.to_owned(), Claims(claims.claims)))
    }
}

/// Those that `key` is fit for. The library reads keys that it cannot use, and panics on a short Ed25519 one.
fn algorithms(key: &DecodingKey) -> Vec<Algorithm> {
    let bytes = key.try_get_as_bytes().map_or(0, <[u8]>::len);
    let fits = |&algorithm: &Algorithm| {
        let bytes_min = match (algorithm, key.family()) {
            (Algorithm::HS384, _) => 48,
            (Algorithm::HS512, _) => 64,
            (_, AlgorithmFamily::Rsa) => RSA_BYTES_MIN,
            _ => SECRET_BYTES_MIN,
        };
        bytes >= bytes_min && jsonwebtoken::crypto::verify("", b"", key, algorithm).is_ok()
    };
    key.family().algorithms().iter().copied().filter(fits).collect()
}

fn read_key(path: &std::path::Path) -> Result<DecodingKey> {
    let text = std::fs::read_to_string(path)?;
    ensure!(!text.contains("PRIVATE KEY"), "it is a private key; give the shard only the public one");
    let readers = [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
    readers
        .iter()
        .find_map(|read| read(text.as_bytes()).ok())
        .filter(|key| !algorithms(key).is_empty())
        .context("expected a public key in PEM: RSA of 2048 bits or more, P-256, P-384 or Ed25519")
}

impl<P: Player> Step<P> {
    /// Checks a token against `[tokens]` in the config, and gives `step` the account of its subject, which is made
    /// on first use. A token that is not valid ends the login with [`Reason::BadToken`].
    pub fn token(
        token: &str,
        step: impl FnOnce(&mut LoginContext, Account, Claims) -> Result<Self> + Send + 'static,
    ) -> Self {
        let token = token.to_owned();
        Self::then(move |login| {
            let tokens = login.call.services.tokens.as_ref();
            let tokens = tokens.context("a token needs `tokens.secret` or `tokens.public_key` in the config")?;
            Ok(match tokens.verify(&token) {
                Ok((subject, claims)) => {
                    let (key, create) =
                        (format!("token:{subject}"), Some(NewAccount { name: subject, password: None }));
                    Self::ask_for_account(Query::Account { key, create }, |login, account| step(login, account, claims))
                }
                Err(cause) => {
                    if let Some(suppressed) = tokens.refusals_logged.lock().admit(login.call.now) {
                        tracing::info!(address = %login.address(), cause = ?cause.to_string(), suppressed, "refused a token");
                    }
                    Self(Decision::Close(Reason::BadToken))
                }
            })
        })
    }
}
