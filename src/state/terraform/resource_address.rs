//! The addresses of resources and their instances, as a state spells them.

/// `module.net["eu"].aws_eip.nat[0]`, in its parts. They are not known to be identifiers.
pub(crate) struct ResourceAddress<'a> {
    /// The way from the root module.
    pub(crate) calls: Vec<ModuleCall<'a>>,
    /// The same as text, with a dot after each call.
    module: &'a str,
    pub(crate) resource_type: &'a str,
    pub(crate) name: &'a str,
    /// With its brackets. Empty if there is none.
    pub(crate) key: &'a str,
}

pub(crate) struct ModuleCall<'a> {
    pub(crate) name: &'a str,
    /// With its brackets. Empty if there is none.
    pub(crate) key: &'a str,
}

impl<'a> ResourceAddress<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (mut calls, mut rest) = (Vec::new(), text);
        while let Some(call) = rest.strip_prefix("module.") {
            let step;
            (step, rest) = split_at_dot(call)?;
            let (name, key) = split_at_key(step);
            calls.push(ModuleCall { name, key });
        }
        let module = &text[..text.len() - rest.len()];
        let (resource_type, instance) = rest.split_once('.')?;
        let (name, key) = split_at_key(instance);
        Some(Self { calls, module, resource_type, name, key })
    }

    /// The address of its block in the configuration, which has no keys.
    pub(super) fn without_keys(&self) -> String {
        let calls = self.calls.iter().flat_map(|call| ["module.", call.name, "."]);
        calls.chain([self.resource_type, ".", self.name]).collect()
    }

    pub(crate) fn with_type(&self, resource_type: &str) -> String {
        [self.module, resource_type, ".", self.name, self.key].concat()
    }
}

/// The type in an instance's address. A provider's address has none.
pub(crate) fn type_in(address: &str) -> Option<&str> {
    let name = ResourceAddress::parse(address)?.resource_type;
    (name != "provider" && !name.contains('[')).then_some(name)
}

/// At the first dot that is not in a quoted key.
fn split_at_dot(text: &str) -> Option<(&str, &str)> {
    let (mut is_quoted, mut letters) = (false, text.char_indices());
    loop {
        match letters.next()? {
            (_, '\\') => drop(letters.next()),
            (_, '"') => is_quoted = !is_quoted,
            (dot, '.') if !is_quoted => return Some((&text[..dot], letters.as_str())),
            _ => {}
        }
    }
}

fn split_at_key(step: &str) -> (&str, &str) {
    step.split_at(step.find('[').unwrap_or(step.len()))
}
