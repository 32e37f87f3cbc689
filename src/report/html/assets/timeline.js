// Threads by pauses. Where the pauses are many, a cell holds several.

const TIMELINE_CELLS = 100, THREADS_A_PAGE = 40, TIMELINE_COLOURS = 6;
const TICKS = 5, CLOSEST_TICKS = 0.12;

/**
 * The user's innermost function, or else the innermost of all.
 * @param {Stack} stack
 */
function workingIn({places}) {
  const place = places.find(each => each.fn.mine) || places[0];
  return place ? [place.fn] : [];
}

/** @param {Sample} sample */
function waits({counts, state}) {
  return counts && ['waiting', 'idle', 'stopped'].includes(state);
}

/** @param {Pause} first @param {Pause} last */
function timesLabel(first, last) {
  const [from, to] = [first, last].map(pause => pause.time.toFixed(3));
  return first === last ? `${from} s` : `${from} to ${to} s`;
}

/** @param {Sample[]} samples of one thread @param {Fn | undefined} fn */
function cellTooltip(samples, fn) {
  const {pause: first, thread, state} = samples[0], last = lastOf(samples).pause;
  const waiting = samples.filter(waits), idle = samples.filter(sample => !sample.counts);
  const [call] = groupSamples(fn ? waiting : idle, (_, sample) => [sample.call]);
  const share = (/** @type {Sample[]} */ part) =>
    samples.length > 1 ? ` on ${part.length} of ${samples.length}` : '';
  return [`${thread.label}, ${pausesLabel(first, last)}`, first.run.isTimed && timesLabel(first, last),
    fn ? fn.label : state,
    fn && (waiting.length > 0 ? `waiting${share(waiting)}` : 'not waiting'), call && call.key,
    fn && idle.length > 0 && `idle or missed${share(idle)}`].filter(line => line).join('\n');
}

/**
 * From the bottom up: the share of its samples that ran, that waited, and that are not counted.
 * @param {Session} session @param {Sample[]} samples @param {number} lane @param {Fn[]} coloured
 */
function timelineCell(session, samples, lane, coloured) {
  const counting = samples.filter(sample => sample.counts);
  const [{key: fn} = {key: undefined}] = groupSamples(counting, workingIn);
  const cell = session.link(fn ? `cell series${coloured.indexOf(fn) + 1}` : 'cell',
    {fn, query: queryFor('cell', lane, samples[0].pause.index, lastOf(samples).pause.index)});
  cell.title = cellTooltip(samples, fn);
  cell.style.setProperty('--idle', percent(1 - counting.length / samples.length));
  cell.style.setProperty('--waited', percent(samples.filter(waits).length / samples.length));
  return cell;
}

/**
 * Round times, each above the pause that comes next. Without times, round numbers of pauses.
 * @param {Run} run @param {number} places how many pauses the cells have room for
 */
function timeScale({pauses, isTimed}, places) {
  const valueOf = (/** @type {Pause} */ pause) => isTimed ? pause.time : pause.index + 1;
  const end = valueOf(lastOf(pauses)), power = 10 ** Math.floor(Math.log10(end / TICKS));
  const round = [1, 2, 5, 10].map(factor => factor * power).find(each => each >= end / TICKS) || end;
  const step = isTimed ? round : Math.max(round, 1), scale = el('span', 'axis faint');
  for (let n = isTimed ? 0 : 1, earlier = -1; n * step <= end; n++) {
    const left = pauses.findIndex(pause => valueOf(pause) >= n * step) / places;
    if (left - earlier < CLOSEST_TICKS) continue;
    const value = Number((n * step).toPrecision(6));
    const tick = el('span', left > 1 - CLOSEST_TICKS ? 'last' : '', isTimed ? `${value} s` : `${value}`);
    scale.appendChild(tick).style.left = percent(earlier = left);
  }
  return el('div', 'lane', el('span', 'faint', isTimed ? 'Time' : 'Pause'), scale);
}

/** @param {Session} session */
function timelineView(session) {
  const {pauses, threads} = session.run;
  const size = Math.ceil(pauses.length / TIMELINE_CELLS), columns = Math.ceil(pauses.length / size);
  const coloured = groupSamples(session.samples, workingIn).slice(0, TIMELINE_COLOURS)
    .map(group => group.key);
  const busiest = threads.map((thread, lane) => ({thread, lane,
    work: thread.samples.filter(sample => sample.counts).length}))
    .slice(1).sort((a, b) => b.work - a.work);
  const lanes = paged(el('div'), busiest, THREADS_A_PAGE, ({thread, lane}) => {
    /** @type {Sample[][]} */
    const cells = Array.from({length: columns}, () => []);
    for (const sample of thread.samples) cells[Math.floor(sample.pause.index / size)].push(sample);
    const waited = pausesIn(thread.samples.filter(waits));
    return el('div', 'lane',
      el('span', 'thread', thread.label, waited > 0 &&
        el('small', 'faint', ` waited on ${waited} of ${pausesIn(thread.samples)}`)),
      withArrowKeys(el('span', 'cells', ...cells.map(samples =>
        samples.length > 0 ? timelineCell(session, samples, lane, coloured) : el('span')))));
  });
  return el('div', '',
    el('div', 'tools', el('span', 'legend', ...coloured.map((fn, i) =>
      el('span', '', el('i', `series${i + 1}`), session.functionLink(fn)))),
    legend([['series0', 'other'], ['series0 waiting', 'waiting'], ['unused', 'idle or missed']])),
    el('div', 'card', el('div', 'timeline', timeScale(session.run, columns * size), lanes)),
    hint(`A cell is ${counted(size, 'pause')}, in the colour of your innermost function there. Its ` +
      'hatched part is the share that waited.'));
}
