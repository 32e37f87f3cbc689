interface Row {
    id: number;
    name: string;
}

type Rows = Row[];

function total(rows: Rows): number {
    let sum = 0;

    for (const row of rows) sum += row.id % 7; // sums

    return sum;
}

const rows: Rows = [];
for (let id = 0; id < 100000; id++) rows.push({id, name: 'row'});
console.log('ready');
for (;;) total(rows); // calls
