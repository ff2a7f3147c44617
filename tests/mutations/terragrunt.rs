//! Terragrunt's files, given to the two commands that evaluate them and contact no store.

use super::*;
use crate::terragrunt::language;

/// The recorded repositories and the small cases.
fn repositories() -> Vec<BTreeMap<String, Vec<u8>>> {
    let recorded = Path::new("testdata/terragrunt/recorded").read_dir().unwrap();
    let mut folders: Vec<_> = recorded.map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    let cases = language::cases().into_values().map(|case| case.sandbox().files());
    folders.iter().map(|folder| files(folder)).chain(cases).collect()
}

#[test]
fn units_and_the_files_that_they_read() {
    let samples = repositories();
    let is_read = |name: &&String| {
        [".hcl", ".hcl.json", ".yaml", ".tfvars"].iter().any(|ending| name.ends_with(ending))
    };
    for mut rng in rounds() {
        let sandbox = Sandbox::new();
        for number in 0..300 {
            let sample = &samples[number % samples.len()];
            let victim = rng.choice(sample.keys().filter(is_read).collect::<Vec<_>>());
            sandbox.write(&format!("{number}/.git/HEAD"), "");
            for (name, bytes) in sample {
                let is_victim = Some(name) == victim;
                let bytes = if is_victim { mutate_words(&mut rng, bytes) } else { bytes.clone() };
                sandbox.write(&format!("{number}/{name}"), bytes);
            }
        }

        survives(survives(sandbox, "backend list"), "check --config-only .");
    }
}

/// Half the time, what follows an `=` is replaced, so that the file still parses.
fn mutate_words(rng: &mut Rng, sample: &[u8]) -> Vec<u8> {
    const VALUES: [&str; 16] = [
        "null",
        "[]",
        "{}",
        "-1",
        "true",
        "\"\"",
        "\"/\"",
        "\"..\"",
        "\"é//?ref=\"",
        "local",
        "include",
        "\"terragrunt.hcl\"",
        "read_terragrunt_config(\"terragrunt.hcl\")",
        "find_in_parent_folders(\"\")",
        "path_relative_to_include(\"a\")",
        "get_env(\"\")",
    ];
    let mut lines: Vec<String> = String::from_utf8_lossy(sample).lines().map(Into::into).collect();
    let is_whole = |line: &&mut String| line.contains(" = ") && !line.ends_with(['{', '[', '(']);
    let assignments: Vec<_> = lines.iter_mut().filter(is_whole).collect();
    let Some(line) = rng.choice(assignments).filter(|_| rng.bool()) else {
        return mutate(rng, sample);
    };
    let (name, _) = line.rsplit_once(" = ").unwrap();
    let unclosed = name.matches('{').count().saturating_sub(name.matches('}').count());
    *line = format!("{name} = {}{}", rng.choice(VALUES).unwrap(), " }".repeat(unclosed));
    lines.join("\n").into()
}
