// Build: rustc -g
// A scanner that counts from the start for every character and a vector that is sorted after
// every push, beside honest work.
fn count_commas(text: &str) -> usize {
    let mut commas = 0;
    for i in 0..text.len() {
        if text.chars().nth(i) == Some(',') { // BLAME
            commas += 1;
        }
    }
    commas
}

fn rank(count: usize) -> Vec<usize> {
    let mut ranks = Vec::new();
    for i in 0..count {
        ranks.push(i * 7919 % 101);
        ranks.sort(); // BLAME
    }
    ranks
}

fn checksum(text: &str) -> u32 {
    let mut sum = 0u32;
    for byte in text.bytes() {
        sum = sum.wrapping_mul(31).wrapping_add(byte as u32);
    }
    sum
}

fn main() {
    let text = "12,345,6789,".repeat(60);
    println!("ready");
    loop {
        rank(count_commas(&text));
        checksum(&text);
    }
}
