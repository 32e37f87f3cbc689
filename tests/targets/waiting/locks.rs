// Two threads take a Mutex and an RwLock in opposite orders.
use std::sync::{Barrier, Mutex, RwLock};

fn main() {
    let (stock, orders, both_hold) = (Mutex::new(0), RwLock::new(0), Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _orders = orders.read();
            both_hold.wait();
            let _stock = stock.lock(); // STUCK
        });
        let _stock = stock.lock();
        both_hold.wait();
        println!("ready");
        let _orders = orders.write(); // STUCK
    });
}
