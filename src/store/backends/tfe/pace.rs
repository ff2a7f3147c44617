//! Keeps all the requests to one host below its rate limit, which the user's other tools share.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::store::net::cache::Shared;
use crate::store::net::response::Response;
use crate::system::hold;

/// HCP Terraform's, in requests a second. It holds until the host names its own.
const USUAL_LIMIT: f64 = 30.0;
/// How much of the limit is used.
const SHARE: f64 = 2.0 / 3.0;
/// How often a request that is turned away is sent again, before that counts as a failure.
const MOST_REFUSALS: usize = 30;
const LONGEST_PAUSE: f64 = 60.0;

pub(super) struct Pace(Mutex<Schedule>);

struct Schedule {
    next: Instant,
    limit: f64,
}

impl Pace {
    pub(super) fn of(host: &str) -> Result<Arc<Self>> {
        static HOSTS: Shared<Pace> = Shared::new();
        let schedule = Schedule { next: Instant::now(), limit: USUAL_LIMIT };
        HOSTS.get(host.to_owned(), || Ok(Self(Mutex::new(schedule))))
    }

    /// Sends a request in its turn, and again for as long as the host says when to come back.
    pub(super) fn send(&self, send: impl Fn() -> Result<Response>) -> Result<Response> {
        let mut refusals = 0;
        loop {
            std::thread::sleep(self.take_turn());
            let response = send()?;
            let number = |name| response.header(name)?.parse::<f64>().ok().filter(|it| *it >= 0.0);
            let mut schedule = hold(&self.0);
            schedule.limit = number("x-ratelimit-limit").map_or(schedule.limit, |it| it.max(1.0));
            match number("x-ratelimit-reset") {
                Some(pause) if response.status == 429 && refusals < MOST_REFUSALS => {
                    let then = Instant::now() + Duration::from_secs_f64(pause.min(LONGEST_PAUSE));
                    schedule.next = schedule.next.max(then);
                    refusals += 1;
                }
                _ => return Ok(response),
            }
        }
    }

    /// How long to wait for it.
    fn take_turn(&self) -> Duration {
        let (mut schedule, now) = (hold(&self.0), Instant::now());
        let turn = schedule.next.max(now);
        schedule.next = turn + Duration::from_secs_f64(1.0 / (schedule.limit * SHARE));
        turn - now
    }
}
