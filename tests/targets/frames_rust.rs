// A method inlined into a function in a module.
#![allow(stable_features)]
#![feature(bench_black_box)] // for Rust before 1.66, with RUSTC_BOOTSTRAP=1
mod shop {
    use std::hint::black_box;

    pub struct Till;

    impl Till {
        #[inline(always)]
        fn ring(&self) {
            count(); // RING
            black_box(1);
        }
    }

    #[inline(never)]
    fn count() {
        println!("ready");
        while black_box(true) {}
    }

    #[inline(never)]
    pub fn serve() {
        Till.ring(); // SERVE
        black_box(2);
    }
}

fn main() {
    shop::serve();
    std::hint::black_box(3);
}
