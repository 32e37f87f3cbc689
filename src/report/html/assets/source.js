// A function's lines, with their pauses beside them.

const SOURCE_CONTEXT = 10, MOST_BARS = 4, SOURCE_FILES_A_PAGE = 10;

/**
 * A bar for each loop around a line, in a margin with room for `deepest`.
 * @param {Loop[]} loops @param {Loop[]} opened those that start here @param {number} deepest
 */
function loopBars(loops, opened, deepest) {
  const bars = el('span', 'bars', ...loops.map(loop =>
    el('i', `${loop.large ? 'large' : ''} ${opened.includes(loop) ? 'opens' : ''}`)));
  bars.style.setProperty('--deepest', String(deepest));
  return bars;
}

/**
 * For each line of a file, the functions that some samples were in there, most seen first.
 * @param {Sample[]} samples @param {string} file
 */
function placesByLine(samples, file) {
  const groups = groupSamples(samples, stack => stack.places.filter(place => place.file === file));
  /** @type {Map<number, typeof groups>} */
  const byLine = new Map();
  for (const group of groups) entryOf(byLine, group.key.line, () => []).push(group);
  return byLine;
}

/** @param {Fn} fn */
function otherFunctionLabel({isImport, label}) {
  return isImport ? label : `in ${label}`;
}

/** @param {Session} session @param {Fn} fn @param {string} file */
function sourceTable(session, fn, file) {
  const {run, registry} = session;
  const hits = placesByLine(run.samples, file);
  const idle = placesByLine(registry.samples.filter(sample => !sample.counts), file);
  const own = run.places.filter(place => place.fn === fn && place.file === file && place.line)
    .map(place => place.line);
  const texts = run.sources.get(file) || new Map();
  const first = Math.min(...own) - SOURCE_CONTEXT, last = Math.max(...own) + SOURCE_CONTEXT;
  const lines = [...new Set([...own, ...texts.keys()])]
    .filter(line => line >= first && line <= last).sort((a, b) => a - b);
  const loops = fn.marks.flatMap(marks => marks.loops);
  const lineMarks = new Map(fn.marks.flatMap(marks => marks.lines));
  const around = (/** @type {number} */ line) =>
    loops.filter(loop => loop.first <= line && line <= loop.last);
  const deepest = Math.min(Math.max(0, ...loops.map(loop => around(loop.first).length)), MOST_BARS);
  const table = el('div', 'card table source',
    el('div', 'titles', el('span', '', 'Pauses'), el('span', '', 'Self'), el('span', '', file)));
  return paged(table, lines, 1000, (line, i) => {
    const hit = hits.has(line), here = hits.get(line) || idle.get(line) || [];
    const {key: place, seen, samples} = here.find(group => group.key.fn === fn) || here[0] ||
      {key: undefined, seen: 0, samples: []};
    const self = hit ? pausesIn(samples.filter(({stack}) => stack.places[0] === place)) : 0;
    const hotter = here.filter(group => group.seen > seen);
    const opened = around(line).filter(loop => i === 0 || loop.first > lines[i - 1]);
    const code = [loopBars(around(line).slice(0, MOST_BARS), opened, deepest),
      el('span', 'number', String(line)),
      texts.has(line) ? texts.get(line) : el('span', 'faint', '(source not recorded)'),
      ...opened.map(loop => markTag(loop.label, loop.large)), markTag(lineMarks.get(line)),
      place && place.fn !== fn && markTag(otherFunctionLabel(place.fn), false),
      ...hotter.map(group => markTag(`${group.seen} ${otherFunctionLabel(group.key.fn)}`, false)),
      place && !hit && markTag(`idle on ${counted(seen, 'pause')}, not counted`, false)];
    return el('div', i > 0 && lines[i - 1] < line - 1 ? 'row gap' : 'row',
      meter(hit ? seen : 0, run.usable), meter(self, run.usable),
      place ? session.link(place.fn === fn ? 'code' : 'code faint', {place}, ...code) :
        el('span', 'code faint', ...code));
  });
}

/** @param {Session} session @param {Fn} fn */
function sourceView(session, fn) {
  const inside = countedIfAny(session, samples => samplesInside(samples, fn));
  const files = groupSamples(inside, stack =>
    stack.places.filter(place => place.fn === fn && place.line).map(place => place.file));
  return el('div', '', session.functionPicker(fn),
    inside.length > 0 && !inside[0].counts &&
      hint(`${fn.label} was seen only in idle threads. They are not counted without --idle.`),
    paged(el('div'), files, SOURCE_FILES_A_PAGE, ({key}) => sourceTable(session, fn, key)),
    hint(files.length === 0 ? `The pauses show no line of ${fn.label}. Native code has lines only ` +
      'with debug info.' :
      'Self leaves out the pauses in what a line calls. An optimizer moves and merges code, so a ' +
      'line that runs can have no pauses.'));
}
