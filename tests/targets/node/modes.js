// Slow or idle in the way that its argument names.
'use strict';
const fs = require('fs');
const net = require('net');
const {Worker, isMainThread} = require('worker_threads');

let sink = 0;

function contains(ids, wanted) {
    for (const id of ids) { // inner loop
        if (id * id % 1000003 === wanted) return true;
    }
    return false;
}

function dedupe(ids) {
    for (const id of ids) // outer loop
        sink += contains(ids, -id - 1); // nested
}

function encode(rows) {
    return JSON.stringify(rows).length; // encodes
}

function match(text) {
    return /(a|b|ab)*c$/.test(text); // matches
}

function search(names, i) {
    return names.indexOf('name' + i); // searches
}

function allocate(kept) {
    for (let i = 0; ; i++) kept[i % 2000000] = {i, next: [i, i]}; // allocates
}

// Each pair is made, run and collected. Its names carry its number, and a decoy never runs long.
function churn() {
    for (let n = 0; ; n++) {
        new Function(`function decoy${n}() {}\ndecoy${n}();
            function inner${n}(end) { let s = 0; for (let i = 0; i < end; i++) s += i % 7; return s; }
            function outer${n}() { return inner${n}(300000) + 1; }
            return outer${n}();`)();
        if (n % 2 === 0) global.gc();
    }
}

const ids = Array.from({length: 3000}, (_, i) => i);
const rows = ids.map((id) => ({id, name: 'name' + id}));
const names = rows.map((row) => row.name);
const jobs = {
    nested: () => dedupe(ids),
    json: () => encode(rows),
    regex: () => match('ab'.repeat(18)),
    search: () => (sink = search(names, (sink + 1) % 1000 + 2000)),
    garbage: () => allocate([]),
    churn,
};

function run(job) {
    fs.writeSync(1, 'ready\n');
    for (;;) job();
}

if (!isMainThread)
    run(jobs.nested);
else if (process.argv[2] === 'worker')
    new Worker(__filename);
else if (process.argv[2] === 'server')
    net.createServer().listen(0, '127.0.0.1', () => console.log('ready'));
else
    run(jobs[process.argv[2]]);
