// Warms up, writes V8's own trace of its stack to a file, and sleeps in that very call.
'use strict';
const fs = require('fs');

Error.stackTraceLimit = 100;
let sink = 0;

function sleep() {
    const cell = new Int32Array(new SharedArrayBuffer(4));
    fs.writeFileSync(process.argv[2], new Error().stack);
    fs.writeSync(1, 'ready\n');
    Atomics.wait(cell, 0, 0);
}

function inner(probe, n) {
    sink += n % 7;
    /* a comment with a { brace, é and 😀 */
    probe();
    return sink;
}

class Table {
    scan(probe, rows, label, ratio, items, flag, missing) {
        for (let i = 0; i < 1; i++) { // in a loop
            sink += label.length + items.length + (/[/{]/.test(`${label} }`) ? 1 : 0);
            sink += inner(probe,
                rows);
        }
        return ratio + (flag ? 1 : 0) + (missing ? 1 : 0);
    }
}

const handlers = {};
handlers.request = function (probe) {
    const table = new Table();
    [1].forEach((each) => {
        sink += each;
        table.scan(probe, 4000, 'orders', 2.5, [1, 2, 3], true);
    });
};

// So many different probes keep any of them from being inlined.
const probes = Array.from({length: 10}, (_, i) => new Function(`return ${i}`));
for (let i = 0; i <= 300000; i++)
    handlers.request([probes[i % 10], sleep][+(i === 300000)]);
