//! upstate and its peers side by side. `scripts/bench` installs the peers and runs this with no
//! network; `docs/performance.md` has the method. Arguments choose the parts whose names hold them.

mod check;
mod fixtures;
mod large;
mod measure;
mod releases;
mod remote;
mod scaling;
mod small;
mod units;

const PARTS: [(&str, fn()); 8] = [
    ("check", check::compare),
    ("units", units::compare),
    ("upgrade", small::upgrade),
    ("audit", small::audit),
    ("large", large::compare),
    ("releases", releases::compare),
    ("remote", remote::audit),
    ("scaling", scaling::tenfold),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [role, peer, file] = &words[..]
        && role == "--peer"
    {
        return large::peer(peer, file);
    }
    println!("| work | upstate | peer | ratio |\n| --- | --- | --- | --- |");
    for (name, part) in PARTS {
        if words.is_empty() || words.iter().any(|word| word == name) {
            part();
        }
    }
}
