// Groups words in Rust's standard collections.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let mut total = 0;
    for round in 0..8 {
        let mut groups: HashMap<String, Vec<String>> = HashMap::new();
        for i in 0..150_000u64 {
            groups.entry(format!("key-{}", i * 7919 % 20011)).or_default().push(format!("{round}:{i}"));
        }
        let joined: BTreeMap<_, _> = groups.into_iter().map(|(key, words)| (key, words.join(","))).collect();
        total += joined.values().map(String::len).sum::<usize>();
    }
    println!("{total}");
}
