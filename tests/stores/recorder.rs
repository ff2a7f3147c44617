//! A mock of any object store, which holds one pending state under every name and keeps the requests.

use std::sync::{Arc, Mutex};

use super::wire::{Message, serve};
use crate::support::*;

pub(super) const NO_INSTANCE: (&str, &str) = ("AWS_EC2_METADATA_DISABLED", "true");

pub(super) struct Recorder {
    pub(super) port: u16,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Recorder {
    /// `headers` are the state's own. What `instead` gives goes over the usual answer.
    pub(super) fn new(
        headers: &'static [(&str, &str)],
        instead: impl Fn(&Message) -> Option<Message> + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::<Mutex<Vec<Message>>>::default();
        let kept = Arc::clone(&requests);
        let port = serve(move |request| {
            kept.lock().unwrap().push(request.clone());
            let found = Message::new(200).with("etag", "\"1\"").with("x-goog-generation", 1);
            let found = headers.iter().fold(found, |it, (name, value)| it.with(name, value));
            let usual = if request.target().0 == "GET" { found.body(old_string()) } else { found };
            Some(instead(&request).unwrap_or(usual))
        });
        Self { port, requests }
    }

    pub(super) fn plain() -> Self {
        Self::new(&[], |_| None)
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Those since the last call.
    pub(super) fn requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    #[track_caller]
    pub(super) fn request_with(&self, text: &str) -> Message {
        let has_it = |it: &Message| it.start.contains(text) || it.text().contains(text);
        self.requests().into_iter().find(has_it).unwrap_or_else(|| panic!("none has {text}"))
    }

    #[track_caller]
    pub(super) fn write(&self) -> Message {
        self.request_with("\"serial\"")
    }
}

/// Runs a command on one URL, with no lock unless the URL names one.
pub(super) fn on_url(command: &str, url: &str, variables: &[(&str, &str)]) -> Ran {
    let line = format!("{command} {url} --provider random@3.9.0");
    Sandbox::new().run_with(&line, &[&[NO_INSTANCE], variables].concat()).never_says("hunter2")
}

pub(super) const WRITE: &str = "apply --auto-approve -lock=false";

pub(super) fn tag_set(tags: &[(&str, &str)]) -> Message {
    let tags =
        tags.iter().map(|(key, it)| format!("<Tag><Key>{key}</Key><Value>{it}</Value></Tag>"));
    Message::new(200)
        .body(format!("<Tagging><TagSet>{}</TagSet></Tagging>", tags.collect::<String>()))
}
