//! A store that is 20 ms away: just enough of S3 to list and read, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::fixtures::Kind;
use crate::measure::Ratio::TimesFaster;
use crate::measure::{in_turn, report, row, scratch, seconds, upstate};

const STATES: usize = 300;
const LATENCY: Duration = Duration::from_millis(20);

pub(crate) fn audit() {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback");
    let endpoint = format!("http://{}", listener.local_addr().expect("an address"));
    let states: &[String; 2] = Box::leak(Kind::BOTH.map(Kind::small).into());
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            std::thread::spawn(move || serve(&connection, states));
        }
    });
    let folder = scratch();
    let audit = |options: &str| {
        let target =
            format!("s3://states/?endpoint={endpoint}&use_path_style=true&region=us-east-1");
        let releases = "--provider aws@6.46.0 --provider random@3.9.0";
        let mut audit = upstate(&format!("audit {target} {releases} {options}"), folder.path());
        audit.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test");
        audit
    };
    let ours = report(&mut audit(""));
    assert!(
        ours["summary"]["states"]["pending"] == STATES && ours == report(&mut audit("--jobs 1"))
    );

    let times = in_turn(3, || seconds(&mut audit("")), || seconds(&mut audit("--jobs 1")));
    row(&format!("audit {STATES} states at 20 ms"), times, "s", TimesFaster);
}

fn serve(mut connection: &TcpStream, states: &[String; 2]) -> Option<()> {
    let mut lines = BufReader::new(connection).lines().map_while(Result::ok);
    loop {
        let request = lines.next()?;
        lines.find(String::is_empty)?;
        let key =
            request.split_once("/states/").and_then(|(_, key)| key.split('.').next()?.parse().ok());
        let body = key.map_or_else(|| listing(states), |number: usize| states[number % 2].clone());
        std::thread::sleep(LATENCY);
        let head =
            format!("HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: {}\r\n\r\n", body.len());
        connection.write_all((head + &body).as_bytes()).ok()?;
    }
}

fn listing(states: &[String; 2]) -> String {
    let entry = |number: usize| {
        let size = states[number % 2].len();
        format!("<Contents><Key>{number}.tfstate</Key><Size>{size}</Size></Contents>")
    };
    let entries: String = (0..STATES).map(entry).collect();
    format!("<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>")
}
