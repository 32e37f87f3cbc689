// The opening view of a diff.

/**
 * @typedef {{location: number, lines: number[], seen: number, of: number, source: string,
 *   time: string}} Presence
 * @typedef {{verdict: string, displaced: boolean, ownTime: boolean, merged: boolean,
 *   sides: Presence[]}} Change
 * @typedef {{prose: string, changes: Change[]}} Diff
 */

/** @param {Run} run @param {Presence} presence */
function presenceRow(run, {location, seen, of, source, time}) {
  return el('div', 'presence', el('span', 'faint', run.name), meter(seen, of),
    el('span', '', `${seen} of ${counted(of, 'pause')}`, time && el('span', 'faint', `, ${time}`)),
    source && el('div', 'quote', `${run.places[location].line} | ${source.trim()}`));
}

/** @param {Session} session @param {Change} change */
function changeCard(session, {verdict, displaced, ownTime, merged, sides}) {
  const seen = session.runs
    .map((run, i) => ({run, place: run.places[sides[i].location], lines: sides[i].lines}))
    .filter((_, i) => sides[i].location);
  const samples = seen.flatMap(({run, place, lines: [first, last]}) => merged
    ? run.samples.filter(sample => sample.stack.places.some(
      ({fn, line}) => fn === place.fn && first <= line && line <= last))
    : samplesAt(run.samples, place));
  const {place} = seen[seen.length - 1];
  return el('section', 'card finding',
    el('div', 'head', el('span', `badge ${verdict}`, verdict),
      el('h2', '', session.link('link', {fn: place.fn, place, samples}, lineLabel(place))),
      merged && el('span', 'tag', 'with the lines around it'),
      ownTime && el('span', 'tag', 'own time')),
    ...sides.map((presence, i) => presenceRow(session.runs[i], presence)),
    displaced && hint('Its share moved, but the change in the rest explains that.'));
}

/**
 * The text diff gives the outcome in its first paragraph, and what is next in its last.
 * @param {Session} session @param {Diff} diff
 */
function changesView(session, {prose, changes}) {
  const paragraphs = prose.split('\n\n');
  return el('div', 'reading', proseCard(paragraphs[0]),
    ...changes.map(change => changeCard(session, change)),
    proseCard(paragraphs[paragraphs.length - 1]));
}
