//! Real Terraform, with aws pointed at moto and azurerm at the stand-ins.

use super::servers::*;
use crate::real_tools;
use crate::support::*;

/// `root` is the folder to run it in.
pub(super) fn terraform(sandbox: &Sandbox, root: &str, line: &str) -> Ran {
    let mut command = real_tools::command(sandbox, &format!("terraform -chdir={root} {line}"));
    let moto = format!("http://127.0.0.1:{MOTO}");
    command.env("AWS_ENDPOINT_URL", &moto);
    // S3 Control puts the account before the host's name, and only a proxy spares looking that up.
    command.env("AWS_ENDPOINT_URL_S3_CONTROL", "http://moto.test").env("HTTP_PROXY", &moto);
    command.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test");
    command.env("ARM_METADATA_HOSTNAME", "127.0.0.1:8443");
    command.env("ARM_PROVIDER_ENHANCED_VALIDATION", "false");
    command.env("SSL_CERT_FILE", authority());
    Ran::of(command, "")
}

/// Moves the root module to a `package` such as `aws-6.46.0`.
pub(super) fn init(sandbox: &Sandbox, root: &str, package: &str) -> Ran {
    let plugins = folder("UPSTATE_PROVIDERS").join(package).join("plugins");
    terraform(sandbox, root, &format!("init -upgrade -plugin-dir={}", plugins.display()))
}
