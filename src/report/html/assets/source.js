// A function's lines, with their pauses beside them.

const SOURCE_CONTEXT = 10, MOST_BARS = 4;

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

/** @param {Session} session @param {Fn} fn @param {string} file @param {Sample[]} inside */
function sourceTable(session, fn, file, inside) {
  const {run} = session;
  const linesOf = (/** @type {Place[]} */ places) => places
    .filter(place => place.fn === fn && place.file === file && place.line).map(place => place.line);
  const hits = new Map(groupSamples(inside, stack => linesOf(stack.places))
    .map(group => [group.key, group]));
  const own = new Map(groupSamples(inside, stack => linesOf(stack.places.slice(0, 1)))
    .map(group => [group.key, group.seen]));
  const texts = run.sources.get(file) || new Map();
  const seen = [...hits.keys()];
  const first = Math.min(...seen) - SOURCE_CONTEXT, last = Math.max(...seen) + SOURCE_CONTEXT;
  const lines = [...new Set([...seen, ...texts.keys()])]
    .filter(line => line >= first && line <= last).sort((a, b) => a - b);
  const loops = fn.marks.flatMap(marks => marks.loops);
  const lineMarks = new Map(fn.marks.flatMap(marks => marks.lines));
  const around = (/** @type {number} */ line) =>
    loops.filter(loop => loop.first <= line && line <= loop.last).slice(0, MOST_BARS);
  const deepest = Math.max(0, ...loops.map(loop => around(loop.first).length));
  const table = el('div', 'card table source',
    el('div', 'titles', el('span', '', 'Pauses'), el('span', '', 'Self'), el('span', '', file)));
  return paged(table, lines, 1000, (line, i) => {
    const hit = hits.get(line);
    const opened = around(line).filter(loop => i === 0 || loop.first > lines[i - 1]);
    const code = [loopBars(around(line), opened, deepest), el('span', 'number', String(line)),
      texts.has(line) ? texts.get(line) : el('span', 'faint', '(source not recorded)'),
      ...opened.map(loop => markTag(loop.label, loop.large)), markTag(lineMarks.get(line))];
    const place = {fn, file, line, inlined: false, approximate: false};
    return el('div', i > 0 && lines[i - 1] < line - 1 ? 'row gap' : 'row',
      meter(hit ? hit.seen : 0, run.usable), meter(own.get(line) || 0, run.usable),
      hit ? session.link('code', {fn, place, samples: hit.samples}, ...code) :
        el('span', 'code faint', ...code));
  });
}

/** @param {Session} session @param {Fn} fn */
function sourceView(session, fn) {
  const files = groupSamples(session.samples, stack =>
    stack.places.filter(place => place.fn === fn && place.line).map(place => place.file));
  return el('div', '', functionPicker(session, fn),
    ...files.map(({key, samples}) => sourceTable(session, fn, key, samples)),
    hint(files.length === 0 ? `There is no debug info for ${fn.label}, so it has no lines.` :
      'Self leaves out the pauses in what a line calls. An optimizer moves and merges code, so a ' +
      'line that runs can have no pauses.'));
}
