//! Reads a `postgres://` URL, and decides how its server must prove itself. No error repeats the URL.

use crate::{Config, Result};
use anyhow::{Context as _, bail, ensure};
use percent_encoding::percent_decode_str;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A database, and how to reach it. It is shown without its credentials.
#[derive(Clone)]
pub(crate) struct Address {
    pub(super) options: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// Reads the certificates that `url` names, but connects to nothing.
    pub(crate) fn new(url: &str, config: &Config) -> Result<Self> {
        let (options, authority) = parse(url)?;
        let authority = authority.filter(|it| it != Path::new("system")).map(|it| config.path("store.url", it));
        let roots = match options.get_ssl_mode() {
            SslMode::Disable => rustls::RootCertStore::empty(),
            _ => crate::trust::roots(authority.as_deref())?,
        };
        Ok(Self { options, tls: MakeRustlsConnect::new(crate::trust::client(roots)?) })
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ports = self.options.get_ports();
        let server = |(index, host): (usize, &Host)| {
            let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
            match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(folder) => format!("[{}]:{port}", folder.display()),
            }
        };
        let servers: Vec<_> = self.options.get_hosts().iter().enumerate().map(server).collect();
        write!(f, "postgres://{}/{}", servers.join(","), self.options.get_dbname().unwrap_or_default())
    }
}

/// Also gives `sslrootcert`. The driver knows neither that, nor half of libpq's modes.
pub(crate) fn parse(url: &str) -> Result<(tokio_postgres::Config, Option<PathBuf>)> {
    let (_, rest) = url.split_once("://").context("expected postgres://USER:PASSWORD@HOST/DATABASE")?;
    // Otherwise a piece of the password would be taken for the host, which is logged.
    let is_clear = rest.rsplit_once('@').is_none_or(|(credentials, _)| !credentials.contains(['@', '/', '?']));
    ensure!(is_clear, "in a user's name, a password or a parameter, write @ as %40, / as %2F and ? as %3F");
    let (server, parameters) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut mode, mut authority, mut others) = (None, None, Vec::new());
    for parameter in parameters.split('&').filter(|it| !it.is_empty()) {
        let (key, value) = parameter.split_once('=').context("expected KEY=VALUE for each parameter")?;
        match &*percent_decode_str(key).decode_utf8_lossy() {
            "sslmode" => mode = Some(value),
            "sslrootcert" => authority = Some(PathBuf::from(&*percent_decode_str(value).decode_utf8_lossy())),
            _ => others.push(parameter),
        }
    }
    let options = format!("postgres://{server}?{}", others.join("&")).parse::<tokio_postgres::Config>();
    let mut options = options.map_err(|error| anyhow::anyhow!(super::session::describe(&error)))?;
    ensure!(!options.get_hosts().is_empty(), "it names no host, as in postgres://USER:PASSWORD@HOST/DATABASE");
    if options.get_hosts().len() > 1 && options.get_target_session_attrs() == TargetSessionAttrs::Any {
        options.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    options.ssl_mode(ssl_mode(mode, authority.is_none() && is_local(&options))?);
    Ok((options, authority))
}

/// Whenever there is TLS, the certificate's chain and name are verified.
fn ssl_mode(asked: Option<&str>, may_be_clear: bool) -> Result<SslMode> {
    Ok(match asked {
        Some("disable") => SslMode::Disable,
        None | Some("allow") if may_be_clear => SslMode::Disable,
        Some("prefer") if may_be_clear => SslMode::Prefer,
        None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => bail!("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full"),
    })
}

fn is_local(options: &tokio_postgres::Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        Host::Unix(_) => true,
    };
    options.get_hosts().iter().all(is_local) && options.get_hostaddrs().iter().all(IpAddr::is_loopback)
}
