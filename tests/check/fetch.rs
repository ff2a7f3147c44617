//! `--fetch`, through real OpenTofu and Terraform, from a mirror that upstate does not search.

use rstest::rstest;
use serde_json::json;

use super::*;
use crate::plugins::providers;
use crate::real_tools;

/// helm has no catalogue, and its release 3 takes `set` as an argument.
const RELEASE: &str = "resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"a\"\nset {}\n}\n";

/// The mirror is named only by a script in the tool's place, so only the tool can find it.
struct Tool(Sandbox);

impl Tool {
    fn new(name: &str) -> Self {
        let home = Sandbox::new();
        let helm =
            providers().join("helm-3.1.1/plugins/registry.terraform.io/hashicorp/helm/3.1.1");
        for host in ["registry.terraform.io", "registry.opentofu.org"] {
            let release = home.path(&format!("mirror/{host}/hashicorp/helm/3.1.1"));
            std::fs::create_dir_all(&release).unwrap();
            std::os::unix::fs::symlink(helm.join("linux_amd64"), release.join("linux_amd64"))
                .unwrap();
        }
        let [mirror, settings, log] =
            ["mirror", "settings", "log"].map(|it| home.path(it).display().to_string());
        home.write(
            "settings",
            format!("provider_installation {{\nfilesystem_mirror {{ path = \"{mirror}\" }}\n}}\n"),
        );
        let real = real_tools::tools().join("bin").join(name).display().to_string();
        home.write_program(
            &format!("bin/{name}"),
            format!(
                "#!/bin/sh\necho \"$2\" >>{log}\nTF_CLI_CONFIG_FILE={settings} exec {real} \"$@\"\n"
            ),
        );
        Self(home)
    }

    fn run(&self, sandbox: &Sandbox, line: &str) -> Ran {
        let (home, path) = (
            self.0.path("").display().to_string(),
            format!("{}:/usr/bin:/bin", self.0.path("bin").display()),
        );
        sandbox.run_with(
            line,
            &[("PATH", &path), ("HOME", &home), ("AWS_EC2_METADATA_DISABLED", "true")],
        )
    }

    fn commands(&self) -> String {
        std::fs::read_to_string(self.0.path("log")).unwrap_or_default().replace('\n', " ")
    }
}

mod real_providers {
    use pretty_assertions::assert_eq;

    use super::*;

    #[rstest]
    #[ignore = "needs real providers"]
    fn a_provider_with_no_catalogue_is_fetched_once(#[values("tofu", "terraform")] tool: &str) {
        let state = terraform_state(
            "helm_release",
            json!([{"schema_version": 9, "attributes": {"id": "a"}}]),
        );
        let sandbox = sandbox(&[
            ("a/main.tf", RELEASE),
            ("a/terraform.tfstate", &state.to_string()),
            ("b/main.tf", RELEASE),
        ]);
        let (tool, before) = (Tool::new(tool), sandbox.files());
        let line = "check --workdirs . --provider helm@3.1.1 --format json";
        tool.run(&sandbox, line).exits(1).says("pass --fetch");
        assert_eq!(tool.commands(), "");

        let report = tool.run(&sandbox, &format!("{line} --fetch")).exits(2).json();

        let kinds = [
            "a/main.tf:4 error shape-changed",
            "null:null error newer-than-target",
            "b/main.tf:4 error shape-changed",
        ];
        assert_eq!(places(&report), kinds);
        assert_eq!(tool.run(&sandbox, line).json(), report);
        tool.run(&sandbox, "audit . --provider helm@3.1.1 --fetch").says("knows none above");
        assert_eq!(tool.commands(), "init ");
        assert_eq!(sandbox.files(), before);
    }

    #[test]
    #[ignore = "needs real providers"]
    fn the_lock_files_hashes_apply() {
        let (tool, sandbox) = (Tool::new("tofu"), sandbox(&[("main.tf", RELEASE)]));
        let pin = |hashes: &str| {
            let lock = format!(
                "provider \"registry.opentofu.org/hashicorp/helm\" {{\nversion = \"3.1.1\"\n{hashes}\n}}\n"
            );
            sandbox.write(".terraform.lock.hcl", lock);
        };

        pin(&format!("hashes = [\"h1:{}=\"]", "A".repeat(43)));
        tool.run(&sandbox, "check --workdirs . --fetch")
            .exits(1)
            .says("tofu could not fetch")
            .says("checksums");
        pin("");
        tool.run(&sandbox, "check --workdirs . --fetch").exits(2);
    }

    #[test]
    #[ignore = "needs real providers"]
    fn a_release_is_recorded_or_found_to_be_missing() {
        let (tool, sandbox) = (Tool::new("tofu"), sandbox(&[("main.tf", RELEASE)]));

        tool.run(&sandbox, "check --workdirs . --provider helm@9.9.9 --fetch")
            .exits(1)
            .says("could not fetch hashicorp/helm 9.9.9");
        tool.run(&sandbox, "provider record helm@3.1.1 --fetch --cases 0 --out .").exits(0);

        assert!(sandbox.path("helm/schema.json.gz").exists());
    }

    #[rstest]
    #[ignore = "needs real providers"]
    fn a_remote_module_is_fetched_into_the_cache(#[values("tofu", "terraform")] name: &str) {
        let remote = sandbox(&[
            ("sub/main.tf", "module \"inner\" { source = \"../inner\" }\n"),
            ("inner/main.tf", BROKEN),
        ]);
        remote.commit_as_v1("");
        let call = |tag| {
            format!(
                "module \"m\" {{ source = \"git::file://{}/.git//sub?ref={tag}\" }}\n",
                remote.path(".").display()
            )
        };
        let sandbox = sandbox(&[
            ("a/main.tf", &call("v1")),
            ("b/main.tf", &call("v1")),
            ("c/main.tf", &call("v2")),
            ("unit/terragrunt.hcl", &call("v1").replace("module \"m\"", "terraform")),
        ]);
        let (tool, before) = (Tool::new(name), sandbox.files());

        let ran = tool.run(&sandbox, &format!("{CHECK} --fetch")).exits(1);

        let ran = ran.says("inner/main.tf:2").says("in 3 roots").says("could not fetch it");
        ran.says("1 is unknown, 3 need changes");
        assert_eq!(tool.commands(), "get get ");
        assert_eq!(sandbox.files(), before);

        // What the tool itself installs is taken, with no fetch.
        let mut get = real_tools::command(&sandbox, &format!("{name} -chdir=a get"));
        get.env("PATH", "/usr/bin:/bin");
        Ran::of(get, "").exits(0);
        sandbox
            .run("check --workdirs a --provider random@3.9.0")
            .exits(2)
            .says("a/.terraform/modules/m/inner/main.tf:2");
    }
}
