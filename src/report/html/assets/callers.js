// One function, with its callers above it and its callees below.

/** @param {Stack} stack @param {Fn} fn @param {number} step 1 for callers, -1 for callees */
function neighbours({places}, fn, step) {
  return places.filter((_, i) => places[i - step] && places[i - step].fn === fn);
}

/** @param {Session} session @param {Fn} fn @param {Sample[]} inside @param {number} step */
function neighbourTable(session, fn, inside, step) {
  const of = session.run.usable;
  const groups = groupSamples(inside, stack => neighbours(stack, fn, step).map(place => place.fn));
  const table = el('div', 'card table pair',
    el('div', 'titles', el('span', '', 'Pauses'), el('span', '', step > 0 ? 'Called by' : 'Calls')),
    groups.length === 0 && hint('None was seen.'));
  return paged(table, groups, ROWS_A_PAGE, ({key, samples, seen}) => {
    const [caller, callee] = step > 0 ? [key, fn] : [fn, key];
    const sites = groupSamples(samples,
      stack => neighbours(stack, callee, 1).filter(place => place.fn === caller && place.line));
    return el('div', 'row', meter(seen, of), el('span', 'name', session.functionLink(key, samples),
      key === fn && el('span', 'tag', 'recursive'),
      ...sites.slice(0, 4).map(site => session.placeLink(site.key)), markTag(marksLabel(key))));
  });
}

/** @param {Session} session @param {Fn} fn */
function callersView(session, fn) {
  const inside = samplesInside(session.samples, fn);
  const self = pausesIn(samplesEndingIn(inside, fn));
  return el('div', 'reading', functionPicker(session, fn),
    neighbourTable(session, fn, inside, 1),
    el('section', 'card subject', el('h2', '', session.functionLink(fn)),
      el('p', 'seen', `${seenLabel(session.runs, inside)}, ${self} in its own code`),
      markTag(marksLabel(fn))),
    neighbourTable(session, fn, inside, -1));
}
