// The opening view of a diff.

/**
 * @typedef {{location: number, samples: number[], seen: number, of: number, source: string,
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

/** @param {Session} session @param {Change} change @param {number} index */
function changeCard(session, change, index) {
  const {verdict, displaced, ownTime, merged, sides} = change, place = placeOfChange(session, change);
  return el('section', 'card finding',
    el('div', 'head', el('span', `badge ${verdict}`, verdict),
      el('h2', '', session.link('link', {place, query: queryFor('change', index)}, lineLabel(place))),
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
    ...changes.map((change, index) => changeCard(session, change, index)),
    proseCard(lastOf(paragraphs)),
    hint('"less" and "more" are beyond chance. "unclear" means unchanged, or too few pauses to tell.'));
}
