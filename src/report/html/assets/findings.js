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

const STRIP_CELLS = 50, NAMES_LISTED = 8;
/** Where a row's text starts: ROW_TEXT_AT in views.h. */
const ROW_TEXT_AT = 14;
const ROWS_WITH_PLACES = ['Inside', 'Loops', 'How often'];

/**
 * The pauses in order, filled where they saw the finding.
 * @param {Run} run @param {Set<number>} seen
 */
function strip(run, seen) {
  const size = Math.ceil(run.pauses.length / STRIP_CELLS);
  const element = el('span', 'strip');
  for (let first = 0; first < run.pauses.length; first += size) {
    const pauses = run.pauses.slice(first, first + size);
    const hits = pauses.filter(pause => seen.has(pause.index)).length;
    const cell = el('i', pauses.some(pause => pause.usable) ? '' : 'missed');
    cell.style.setProperty('--share', percent(hits / pauses.length));
    cell.title = size > 1 ? `${hits} of pauses ${first + 1} to ${first + pauses.length}` :
      `Pause ${first + 1}`;
    element.append(cell);
  }
  return element;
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
    session.placeLink(place, place.fn.label + lineSuffix(place))));
}

/**
 * The text, with a link for each place that it names. A loop's own line may be on no stack, so
 * its link stands for the finding's pauses in that function.
 * @param {Session} session @param {string} text @param {Mention[]} mentions
 * @param {Sample[]} samples the finding's
 * @returns {Child[]}
 */
function withLinks(session, text, [mention, ...others], samples) {
  if (!mention) return [text];
  const place = session.run.places[mention.location], pauses = new Set(mention.pauses);
  const there = samplesInside(samples, place.fn).filter(sample => pauses.has(sample.pause.index));
  const name = new RegExp(`(?<![\\w.-])${mention.text.replace(/\W/g, '\\$&')}(?!\\w)`);
  return text.split(name).flatMap((part, i) => [
    i > 0 && session.link('link at', {fn: place.fn, place, samples: there}, mention.text),
    ...withLinks(session, part, others, samples)]);
}

/** @param {HTMLElement} list */
function firstNames(list) {
  const names = (list.textContent || '').split(', ');
  if (names.length <= NAMES_LISTED) return list;
  return el('div', '', names.slice(0, NAMES_LISTED).join(', '),
    el('span', 'faint', ', and more under Imports'));
}

/** @param {Session} session @param {Finding} finding @param {number} index */
function findingCard(session, finding, index) {
  const {run} = session;
  const place = run.places[finding.location];
  const samples = finding.samples.map(number => run.samples[number]);
  const seen = new Set(samples.map(sample => sample.pause.index));
  const [heading, ...lines] = finding.prose.trimEnd().split('\n');
  const title = unstyled(heading).replace(/^\d+\. /, '');
  const [opening, ...rows] = titledRows(lines);
  const facts = el('dl');
  for (const row of rows) {
    if (row.title === 'Called by' && finding.chain.length) row.lines[0] = chainLinks(session, finding);
    if (row.title === 'Packages' || row.title === 'Modules') row.lines = [firstNames(row.lines[0])];
    if (ROWS_WITH_PLACES.includes(row.title)) {
      row.lines[0] = el('div', '',
        ...withLinks(session, row.lines[0].textContent || '', finding.mentions, samples));
    }
    facts.append(el('dt', '', row.title), el('dd', row.title === 'Ask' ? 'ask' : '', ...row.lines));
  }
  return el('section', 'card finding',
    el('div', 'head', el('span', 'rank', String(index + 1)),
      el('h2', '', session.link('link', {fn: place.fn, place, samples},
        title.slice(Math.max(title.indexOf(`${baseName(place.file)}:${place.line}`), 0)))),
      el('span', `badge ${finding.confidence}`, finding.confidence),
      session.link('tally', {fn: place.fn, place, samples}, strip(run, seen),
        el('span', 'seen', `${seen.size} of ${counted(run.usable, 'pause')}`))),
    ...opening.lines, facts);
}

/** @param {Run} run */
function whyNoFinding(run) {
  if (run.usable === 0) return 'No stack could be taken, so there is nothing to report.';
  if (run.samples.length === 0) {
    return 'Every thread was idle. Sample the program while it is slow, or add --idle.';
  }
  return 'No line stands out. More pauses (-n) can show smaller costs.';
}

/** @param {Session} session @param {Report} report */
function findingsView(session, {remarks, findings}) {
  const advice = [
    'Counts are pauses, not calls. Select a line to see its pauses, with stacks and arguments.',
    findings.some(finding => finding.confidence === 'lead') &&
      'A lead may be chance. More pauses (-n) will tell.',
    remarks.parallel && 'No speedup is given: the program gains only if it waits on those threads.',
  ];
  return el('div', 'reading',
    proseCard(remarks.heading.slice(remarks.heading.indexOf('\n')), 'bare'),
    remarks.debugInfo !== null && el('p', 'warning', remarks.debugInfo),
    proseCard(remarks.deadlocks, 'alarm'),
    findings.length === 0 && el('p', 'card', whyNoFinding(session.run)),
    ...findings.map((finding, index) => findingCard(session, finding, index)),
    proseCard(remarks.measured),
    hint(advice.filter(sentence => sentence).join(' ')));
}
