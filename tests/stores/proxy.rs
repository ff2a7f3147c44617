//! What stands between upstate and a store, so that a test can act at any request.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::wire::{Message, listen, serve, serve_tls};
use crate::mutations::mutate_json;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// The store has not seen the request.
    Before,
    /// The store has acted, and upstate has not heard.
    After,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Act {
    Pass,
    /// Answer with this status. In PostgreSQL's protocol, hang up.
    Answer(u16),
    /// Answer as S3 does where a policy forbids the request.
    Deny,
    HangUp,
    /// Pass on the store's answer, damaged as this seed decides.
    Damage(u64),
}

#[derive(Debug, Clone)]
pub(crate) struct Event {
    /// The request, in a few words.
    pub(crate) what: String,
    pub(crate) phase: Phase,
    /// The request carries a whole state.
    pub(crate) is_write: bool,
}

type Hook = Arc<dyn Fn(&Event) -> Act + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Proxy {
    pub(crate) port: u16,
    hook: Arc<Mutex<Hook>>,
    /// How many requests are on their way through.
    busy: Arc<()>,
    pub(crate) events: Arc<Mutex<Vec<Event>>>,
}

fn is_write(request: &[u8]) -> bool {
    let text = String::from_utf8_lossy(request);
    text.contains("\"serial\"") || text.contains("urn:pulumi")
}

fn damaged(mut answer: Message, rng: &mut fastrand::Rng) -> Message {
    // That the state is not the stored one, no client could tell.
    let may_change_body = !answer.body.is_empty() && !is_write(&answer.body);
    if may_change_body && rng.u8(..4) > 0 {
        answer.body = mutate_json(rng, &answer.body);
    } else {
        let values = ["", "-1", "NaN", "inf", "18446744073709551615", "é", "\"", "hunter2"];
        answer.headers.retain(|_, _| rng.u8(..8) > 0);
        let headers = answer.headers.iter_mut().filter(|(name, _)| *name != "content-length");
        for (_, value) in headers {
            if rng.u8(..3) == 0 {
                *value = rng.choice(values).unwrap().to_owned();
            }
        }
    }
    answer
}

impl Proxy {
    fn new() -> Self {
        let hook: Hook = Arc::new(|_| Act::Pass);
        Self {
            port: 0,
            hook: Arc::new(Mutex::new(hook)),
            busy: Arc::default(),
            events: Arc::default(),
        }
    }

    /// Replaces the hook, and forgets the events so far.
    pub(crate) fn on(&self, hook: impl Fn(&Event) -> Act + Send + Sync + 'static) {
        *self.hook.lock().unwrap() = Arc::new(hook);
        self.events.lock().unwrap().clear();
    }

    /// Runs `act` once, when the first write is about to reach the store.
    pub(crate) fn before_write(&self, act: impl FnOnce() + Send + 'static) {
        let act = Mutex::new(Some(act));
        self.on(move |event| {
            let act = act.lock().unwrap().take_if(|_| event.is_write);
            act.into_iter().for_each(|act| act());
            Act::Pass
        });
    }

    pub(crate) fn requests(&self) -> Vec<Event> {
        let events = self.events.lock().unwrap();
        events.iter().filter(|event| event.phase == Phase::Before).cloned().collect()
    }

    /// Waits for what a killed process had sent, and then lets everything pass.
    pub(crate) fn settle(&self) {
        let idle = Arc::strong_count(&self.events);
        while Arc::strong_count(&self.busy) > idle {
            std::thread::yield_now();
        }
        self.on(|_| Act::Pass);
    }

    fn tell(&self, what: &str, is_write: bool, phase: Phase) -> Act {
        let event = Event { what: what.to_owned(), phase, is_write };
        self.events.lock().unwrap().push(event.clone());
        let hook = Arc::clone(&self.hook.lock().unwrap());
        hook(&event)
    }

    pub(crate) fn of_http(store: impl Fn(Message) -> Message + Send + Sync + 'static) -> Self {
        let proxy = Self::new();
        let inner = proxy.clone();
        Self { port: serve(move |request| inner.relay(request, &store)), ..proxy }
    }

    /// `stem` is as for [`serve_tls`].
    pub(crate) fn of_https(
        stem: &Path,
        store: impl Fn(Message) -> Message + Send + Sync + 'static,
    ) -> Self {
        let proxy = Self::new();
        let inner = proxy.clone();
        Self { port: serve_tls(stem, move |request| inner.relay(request, &store)), ..proxy }
    }

    fn relay(&self, request: Message, store: impl Fn(Message) -> Message) -> Option<Message> {
        let _busy = Arc::clone(&self.busy);
        let detail = ["x-amz-target", "x-ms-lease-action"].map(|name| request.header(name));
        let what = format!("{} {}", request.start, detail.concat());
        let is_write = is_write(&request.body);
        // A careless server, which repeats all that it was sent.
        let echo = format!("{} {:?} {}", request.start, request.headers, request.text());
        let is_head = request.start.starts_with("HEAD");
        let instead = |act| match act {
            Act::Answer(status) => {
                Some(Message::new(status).body(if is_head { "" } else { &echo }))
            }
            Act::Deny => Some(Message::new(403).body("<Error><Code>AccessDenied</Code></Error>")),
            _ => None,
        };
        match self.tell(&what, is_write, Phase::Before) {
            Act::Pass => {}
            act => return instead(act),
        }
        let response = store(request);
        match self.tell(&what, is_write, Phase::After) {
            Act::Pass => Some(response),
            Act::Damage(seed) => Some(damaged(response, &mut fastrand::Rng::with_seed(seed))),
            act => instead(act),
        }
    }

    /// The client speaks first, and the server's turn ends when it is ready or asks for a password.
    pub(crate) fn of_postgres(upstream: u16) -> Self {
        let proxy = Self::new();
        let inner = proxy.clone();
        let turn = move |mut client: &TcpStream, mut server: &TcpStream| {
            let mut request = vec![0; 1 << 20];
            let length = client.read(&mut request).ok().filter(|length| *length > 0)?;
            request.truncate(length);
            while request[0] == b'P' && !request.ends_with(b"S\0\0\0\x04") {
                let mut more = [0; 1 << 14];
                let length = client.read(&mut more).ok().filter(|length| *length > 0)?;
                request.extend(&more[..length]);
            }
            let _busy = Arc::clone(&inner.busy);
            let what = match request[0] {
                b'P' => String::from_utf8_lossy(&request[6..32]).into_owned(),
                b'X' => return None,
                _ => "connect".to_owned(),
            };
            let pass =
                |phase| (inner.tell(&what, is_write(&request), phase) == Act::Pass).then_some(());
            pass(Phase::Before)?;
            server.write_all(&request).ok()?;
            let answer = read_postgres_turn(server)?;
            pass(Phase::After)?;
            client.write_all(&answer).ok()
        };
        let port = listen(move |client| {
            let server = TcpStream::connect(("127.0.0.1", upstream)).unwrap();
            while turn(&client, &server).is_some() {}
            server.shutdown(Shutdown::Both).ok();
        });
        Self { port, ..proxy }
    }
}

fn read_postgres_turn(mut server: &TcpStream) -> Option<Vec<u8>> {
    let mut turn = Vec::new();
    loop {
        let mut head = [0; 5];
        if server.read_exact(&mut head).is_err() {
            return Some(turn).filter(|turn| !turn.is_empty());
        }
        let mut body = vec![0; u32::from_be_bytes(head[1..].try_into().unwrap()) as usize - 4];
        server.read_exact(&mut body).ok()?;
        turn.extend(head.iter().chain(&body));
        if head[0] == b'Z' || head[0] == b'R' && matches!(body[3], 10 | 11) {
            return Some(turn);
        }
    }
}
