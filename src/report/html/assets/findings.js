// The opening view. Its sentences come from the text report.

/**
 * @typedef {{text: string, location: number, pauses: number[]}} Mention
 * @typedef {{location: number, samples: number[], mentions: Mention[], chain: number[],
 *   confidence: string, activity: string | null, prose: string}} Finding
 * @typedef {{location: number, module: string, importer: string, seen: number, self: number,
 *   doing: string | null}} Import
 * @typedef {{heading: string, deadlocks: string, measured: string, parallel: boolean,
 *   debugInfo: string | null}} Remarks
 * @typedef {{remarks: Remarks, findings: Finding[], imports: Import[], marks: Marks[]}} Report
 */

const STRIP_CELLS = 50, NAMES_LISTED = 8, LINES_LISTED = 6;
/** Where a row's text starts: ROW_TEXT_AT in views.h. */
const ROW_TEXT_AT = 14;
const ROWS_WITH_PLACES = ['Inside', 'Loops', 'How often'];

/** What each word of confidence says. docs/statistics.md has the test. */
const CONFIDENCES = new Map([
  ['sure', 'a small cost would be seen so often by chance in at most 1 run of 1,000'],
  ['likely', 'in at most 3 runs of 100'],
  ['lead', 'it may well be chance, and more pauses will tell']]);

/**
 * The pauses in order, filled where they saw the finding. Each cell opens its own.
 * @param {Session} session @param {number} index the finding's @param {Set<Pause>} seen
 */
function strip(session, index, seen) {
  const all = session.run.pauses, size = Math.ceil(all.length / STRIP_CELLS);
  const element = el('span', 'strip');
  for (let first = 0; first < all.length; first += size) {
    const pauses = all.slice(first, first + size), hits = pauses.filter(pause => seen.has(pause));
    const cell = session.link(pauses.some(pause => pause.usable) ? '' : 'missed', hits.length > 0 ?
      {query: queryFor('finding', index), also: {pause: pauseName(hits[0])}} :
      {query: queryFor('pauses', first, lastOf(pauses).index)});
    cell.style.setProperty('--share', percent(hits.length / pauses.length));
    cell.title = size > 1 ? `${hits.length} of ${pausesLabel(pauses[0], lastOf(pauses))}` :
      `Pause ${first + 1}`;
    element.append(cell);
  }
  return withArrowKeys(element);
}

/**
 * Splits the lines of a finding into titled rows.
 * @param {string[]} lines
 */
function titledRows(lines) {
  /** @type {{title: string, lines: HTMLElement[]}[]} */
  const rows = [{title: '', lines: []}];
  for (const line of lines) {
    const plain = unstyled(line);
    const title = /^ {3}\S/.test(plain) ? plain.slice(0, ROW_TEXT_AT).trim() : '';
    if (title) rows.push({title, lines: []});
    const quoted = /^ *\d+ \| /.test(plain);
    rows[rows.length - 1].lines.push(
      el('div', quoted ? 'quote' : '', title ? plain.slice(ROW_TEXT_AT) : plain.trim()));
  }
  return rows;
}

/**
 * The shared callers as links, outermost first.
 * @param {Session} session @param {Finding} finding
 */
function chainLinks(session, finding) {
  const places = finding.chain.map(number => session.run.places[number]).reverse();
  return paged(el('div', 'chain'), places, 40, place => el('span', '',
    session.placeLink(place, place.fn.label + (place.fn.isImport ? '' : lineSuffix(place)))));
}

/**
 * The text, with a link for each place that it names.
 * @param {Session} session @param {string} text @param {Mention[]} mentions
 * @param {number} index the finding's
 * @returns {Child[]}
 */
function withLinks(session, text, mentions, index, number = 0) {
  if (number === mentions.length) return [text];
  const {location, text: words} = mentions[number], place = session.run.places[location];
  const name = new RegExp(`(?<![\\w./-])${words.replace(/\W/g, '\\$&')}(?!\\w)`);
  return text.split(name).flatMap((part, i) => [
    i > 0 && session.placeLink(place, place.line ? placeLabel(place) : words,
      queryFor('mention', index, number)),
    ...withLinks(session, part, mentions, index, number + 1)]);
}

/** @param {HTMLElement} list */
function firstNames(list) {
  const names = (list.textContent || '').split(', '), rest = names.slice(NAMES_LISTED);
  if (rest.length === 0) return list;
  return el('div', '', `${names.slice(0, NAMES_LISTED).join(', ')}, `,
    revealer(`and ${rest.length} more`, () => [el('span', '', rest.join(', '))]));
}

/** @param {HTMLElement[]} lines */
function firstLines(lines) {
  const rest = lines.slice(LINES_LISTED);
  return rest.length < 2 ? lines :
    [...lines.slice(0, LINES_LISTED), revealer(`and ${rest.length} more`, () => rest)];
}

/** @param {Session} session @param {Finding} finding @param {number} index */
function findingCard(session, finding, index) {
  const {run} = session;
  const place = run.places[finding.location], what = {place, query: queryFor('finding', index)};
  const seen = new Set(finding.samples.map(number => run.samples[number].pause));
  const [heading, ...lines] = finding.prose.trimEnd().split('\n');
  const title = unstyled(heading).replace(/^\d+\. /, '');
  const [opening, ...rows] = titledRows(lines);
  const facts = el('dl');
  for (const row of rows) {
    if (row.title === 'Called by' && finding.chain.length) row.lines[0] = chainLinks(session, finding);
    if (row.title === 'Packages' || row.title === 'Modules') row.lines[0] = firstNames(row.lines[0]);
    if (ROWS_WITH_PLACES.includes(row.title)) {
      row.lines[0] = el('div', '',
        ...withLinks(session, row.lines[0].textContent || '', finding.mentions, index));
    }
    facts.append(el('dt', '', row.title),
      el('dd', row.title === 'Ask' ? 'ask' : '', ...firstLines(row.lines)));
  }
  const badge = el('span', `badge ${finding.confidence}`, finding.confidence);
  badge.title = 'How unlikely it is that chance alone showed this. See below the findings.';
  const lineAt = place.line ? title.search(`:${place.line}\\b`) : -1;
  return el('section', 'card finding',
    el('div', 'head', el('span', 'rank', String(index + 1)),
      el('h2', '', session.link('link', what,
        lineAt < 0 ? title : place.fileLabel + title.slice(lineAt))),
      badge,
      el('span', 'tally', strip(session, index, seen),
        session.link('seen', what, `${seen.size} of ${counted(run.usable, 'pause')}`))),
    ...opening.lines, facts);
}

function confidenceLegend() {
  return el('p', 'hint confidences', ...[...CONFIDENCES].flatMap(([word, meaning]) =>
    [el('span', `badge ${word}`, word), ` ${meaning}. `]),
  'These say that the line takes time, not that it is needless.');
}

/** @param {Run} run */
function whyNoFinding(run) {
  if (run.usable === 0) return 'No stack could be taken, so there is nothing to report.';
  if (run.samples.length === 0) {
    return 'Every thread was idle. Sample the program while it is slow, or add --idle.';
  }
  return 'No line stands out. More pauses can show smaller costs.';
}

/** @param {Session} session @param {Report} report */
function findingsView(session, {remarks, findings}) {
  const advice = [
    'Counts are pauses, not calls. Select a line to see its pauses, with stacks and arguments.',
    remarks.parallel && 'No speedup is given: the program gains only if it waits on those threads.',
  ];
  return el('div', 'reading',
    proseCard(remarks.heading.slice(remarks.heading.indexOf('\n')), 'bare'),
    remarks.debugInfo !== null && el('p', 'warning', remarks.debugInfo),
    proseCard(remarks.deadlocks, 'alarm'),
    findings.length === 0 && el('p', 'card', whyNoFinding(session.run)),
    ...findings.map((finding, index) => findingCard(session, finding, index)),
    proseCard(remarks.measured),
    findings.length > 0 && confidenceLegend(),
    hint(advice.filter(sentence => sentence).join(' ')));
}
