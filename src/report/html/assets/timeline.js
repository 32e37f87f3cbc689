// Threads by pauses. Where the pauses are many, a cell holds several.

const TIMELINE_CELLS = 100, THREADS_A_PAGE = 40, TIMELINE_COLOURS = 6;

/**
 * The user's innermost function, or else the innermost of all.
 * @param {Stack} stack
 */
function workingIn({places}) {
  const place = places.find(each => each.fn.mine) || places[0];
  return place ? [place.fn] : [];
}

/** @param {Session} session @param {Sample[]} samples @param {Fn[]} coloured */
function timelineCell(session, samples, coloured) {
  const {pause, thread} = samples[0], last = samples[samples.length - 1].pause;
  const [most] = groupSamples(samples.filter(sample => sample.counts), workingIn);
  const when = last === pause ? `pause ${pause.index + 1}` :
    `pauses ${pause.index + 1} to ${last.index + 1}`;
  const title = `${thread.label}, ${when}`;
  const cell = button('cell', () => session.select({fn: most && most.key, samples, title}));
  cell.title = `${title}: ${most ? most.key.label : samples[0].state}`;
  if (!most) return cell;
  cell.classList.add(`series${coloured.indexOf(most.key) + 1}`);
  cell.classList.toggle('waiting', most.samples.every(sample => sample.state !== 'running'));
  cell.dataset.fn = String(most.key.id);
  session.mark(cell);
  return cell;
}

/** @param {Session} session */
function timelineView(session) {
  const {pauses, threads} = session.run;
  const size = Math.ceil(pauses.length / TIMELINE_CELLS), columns = Math.ceil(pauses.length / size);
  const coloured = groupSamples(session.samples, workingIn).slice(0, TIMELINE_COLOURS)
    .map(group => group.key);
  const work = new Map(threads.map(each => [each, each.samples.filter(s => s.counts).length]));
  const busiest = threads.slice(1).sort((a, b) => Number(work.get(b)) - Number(work.get(a)));
  const lanes = paged(el('div'), busiest, THREADS_A_PAGE, thread => {
    /** @type {Sample[][]} */
    const cells = Array.from({length: columns}, () => []);
    for (const sample of thread.samples) cells[Math.floor(sample.pause.index / size)].push(sample);
    return el('div', 'lane', el('span', 'thread', thread.label), withArrowKeys(el('span', 'cells',
      ...cells.map(cell => cell.length ? timelineCell(session, cell, coloured) : el('span')))));
  });
  const ends = [pauses[0], pauses[pauses.length - 1]]
    .map(pause => el('span', '', `pause ${pause.index + 1}, ${pause.time.toFixed(2)} s`));
  return el('div', '',
    el('div', 'tools', el('span', 'legend', ...coloured.map((fn, i) =>
      el('span', '', el('i', `series${i + 1}`), session.functionLink(fn)))),
    legend([['series0', 'other'], ['series0 waiting', 'waiting'], ['cell', 'idle or missed']])),
    el('div', 'card scrolls', el('div', 'timeline',
      el('div', 'lane', el('span'), el('span', 'axis faint', ...ends)), lanes)),
    hint(`A cell is ${counted(size, 'pause')}, in the colour of your innermost function there.`));
}
