//! The NATS servers that the config names, and how each is trusted. Nothing here shows a URL's credentials.

use crate::{Config, Result, trust};
use anyhow::{Context, anyhow, ensure};
use async_nats::{ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use std::net::IpAddr;
use std::path::PathBuf;

const URL_HELP: &str = "expected nats://HOST:PORT or tls://HOST:PORT, with any USER:PASSWORD@ or TOKEN@ before the \
                        host; in those, write signs such as , / ? # as %2C %2F %3F %23";

pub(super) struct Servers {
    pub(super) list: Vec<Server>,
    name: String,
    ca: Option<PathBuf>,
    credentials: Option<PathBuf>,
}

pub(super) struct Server {
    /// Without the credentials.
    pub(super) address: ServerAddr,
    /// A token, if there is no password.
    user: Option<String>,
    password: Option<String>,
    pub(super) needs_tls: bool,
}

impl Servers {
    pub(super) fn new(config: &Config) -> Result<Self> {
        let settings = &config.settings.cluster;
        let path = |key, path: &Option<PathBuf>| path.as_ref().map(|path| config.path(key, path));
        let (ca, credentials) = (path("cluster.ca", &settings.ca), path("cluster.credentials", &settings.credentials));
        let urls = String::from_utf8_lossy(settings.nats.as_ref().map_or(&[], |urls| urls.reveal()));
        let list: Option<Vec<_>> =
            urls.split(',').map(|url| Server::parse(url.trim(), ca.is_some(), settings.allow_cleartext)).collect();
        let list = list.ok_or_else(|| config.error("cluster.nats", URL_HELP))?;
        if credentials.is_some() && list.iter().any(|server| server.user.is_some()) {
            Err(config.error("cluster.credentials", "`cluster.nats` has credentials too; give one or the other"))?;
        }
        let name = format!("mapbound {}", settings.shard.as_deref().unwrap_or_default());
        let servers = Self { list, name, ca, credentials };
        servers.list.iter().try_for_each(|server| servers.options(server).map(drop))?;
        Ok(servers)
    }

    /// It reads the files anew, so that they can be replaced while the shard runs.
    pub(super) fn options(&self, server: &Server) -> Result<ConnectOptions> {
        let roots = trust::roots(self.ca.as_deref()).context("`cluster.ca`")?;
        ensure!(!server.needs_tls || !roots.is_empty(), "the system has no root certificates; set `cluster.ca`");
        let tls = trust::client(roots)?;
        let options = ConnectOptions::new().name(&self.name).ignore_discovered_servers().tls_client_config(tls);
        let options = if server.needs_tls { options.require_tls(true) } else { options.tls_optional() };
        Ok(match (&self.credentials, server.user.clone(), server.password.clone()) {
            (Some(path), ..) => std::fs::read_to_string(path)
                // The library needs the last line's end, which secret stores tend to trim.
                .and_then(|text| options.credentials(&(text + "\n")))
                .with_context(|| format!("`cluster.credentials`: cannot use {}", path.display()))?,
            (None, Some(user), Some(password)) => options.user_and_password(user, password),
            (None, Some(token), None) => options.token(token),
            (None, None, _) => options,
        })
    }
}

impl Server {
    pub(super) fn parse(text: &str, has_ca: bool, allow_cleartext: bool) -> Option<Self> {
        let given = text.contains("://").then(|| text.parse::<ServerAddr>().ok())??;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (given.username().map(decode), given.password().map(decode));
        let host = given.host();
        let is_local = host.parse().map_or(host.eq_ignore_ascii_case("localhost"), |ip: IpAddr| ip.is_loopback());
        let needs_tls = given.tls_required() || has_ca || !(is_local || allow_cleartext);
        let is_fit = !given.is_websocket() && !host.is_empty() && (user.is_some() || password.is_none());
        let mut url = given.into_inner();
        // What follows the host is most likely the rest of a password.
        let is_bare = ["", "/"].contains(&url.path()) && url.query().or(url.fragment()).is_none();
        url.set_password(None).and(url.set_username("")).ok().filter(|()| is_fit && is_bare)?;
        Some(Self { address: ServerAddr::from_url(url).ok()?, user, password, needs_tls })
    }

    pub(super) fn explain(&self, error: &ConnectError) -> anyhow::Error {
        let text = error.to_string();
        match error.kind() {
            ConnectErrorKind::AuthorizationViolation => anyhow!(
                "it refused the credentials; check the user and password or the token in `cluster.nats`, or \
                 `cluster.credentials`"
            ),
            ConnectErrorKind::Tls if text.contains("does not offer it") => anyhow!(
                "it does not offer TLS, which is needed with tls://, with `cluster.ca`, and beyond loopback unless \
                 `cluster.allow_cleartext` is set"
            ),
            _ if text.contains("invalid peer certificate") => {
                anyhow!("{text}; give the certificate of the authority that signed it as `cluster.ca`")
            }
            // The rest is advice on the library's options.
            _ => anyhow!("{}", text.split("; ").next().unwrap_or_default()),
        }
    }
}

impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.address.as_url_str())
    }
}
