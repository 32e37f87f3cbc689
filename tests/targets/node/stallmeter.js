// As stallmeter.c, for two seconds. It prints its thread's id, and then each stop in microseconds.
'use strict';
const fs = require('fs');

function switches() {
    return /\nvoluntary_ctxt_switches:\s*(\d+)/.exec(fs.readFileSync('/proc/thread-self/status'))[1];
}

function descend(left) {
    if (left > 0) return descend(left - 1) + 1;
    fs.writeSync(1, `ready\n${process.pid}\n`);
    let known = switches();
    for (let last = performance.now(), end = last + 2000; last < end;) {
        let now = performance.now();
        if (now - last > 0.005) {
            if (switches() !== known) fs.writeSync(1, `${(now - last) * 1000}\n`);
            known = switches();
            now = performance.now();
        }
        last = now;
    }
    return 0;
}

descend(30);
