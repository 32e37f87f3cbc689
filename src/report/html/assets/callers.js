// One function, with its callers above it and its callees below.

const SITES_LISTED = 4;

/**
 * The lines from which one function calls another, each with its pauses.
 * @param {Session} session @param {Sample[]} samples @param {Fn} from @param {Fn} to
 */
function callingLines(session, samples, from, to) {
  const sites = groupSamples(samples, (_, sample) =>
    callsIn(sample, (caller, callee) => caller.fn === from && callee.fn === to && caller.line > 0)
      .map(call => call.caller));
  const links = sites.map(({key, seen}) => el('span', 'site',
    session.placeLink(key, placeLabel(key), queryFor('site', key.id, to.id)),
    sites.length > 1 && el('span', 'faint', ` ${seen}`)));
  const rest = links.splice(SITES_LISTED);
  return [...links, rest.length > 0 && revealer(counted(rest.length, 'more line'), () => rest)];
}

/** @param {Session} session @param {Fn} fn @param {Sample[]} inside @param {boolean} ofCallers */
function neighbourTable(session, fn, inside, ofCallers) {
  const groups = groupSamples(inside, (_, sample) =>
    callsIn(sample, (caller, callee) => (ofCallers ? callee : caller).fn === fn)
      .map(({caller, callee}) => (ofCallers ? caller : callee).fn));
  const table = el('div', 'card table pair',
    el('div', 'titles', el('span', '', 'Pauses'), el('span', '', ofCallers ? 'Called by' : 'Calls')),
    groups.length === 0 && hint(inside.length > 0 ? 'None was seen.' : 'None was counted.'));
  return paged(table, groups, ROWS_A_PAGE, ({key, samples, seen}) => {
    const [from, to] = ofCallers ? [key, fn] : [fn, key];
    return el('div', 'row', meter(seen, session.run.usable), el('span', 'words',
      session.functionLink(key, queryFor('call', from.id, to.id, key.id)),
      key === fn && el('span', 'tag', 'recursive'),
      ...callingLines(session, samples, from, to), markTag(marksLabel(key))));
  });
}

/** @param {Session} session @param {Fn} fn */
function callersView(session, fn) {
  const inside = samplesInside(session.samples, fn);
  const isOnStacks = session.run.stacks.some(stack => stack.path.includes(fn));
  const self = pausesIn(samplesEndingIn(inside, fn));
  return el('div', 'reading', session.functionPicker(fn),
    neighbourTable(session, fn, inside, true),
    el('section', 'card subject', el('h2', '', session.functionLink(fn)),
      el('p', 'seen', inside.length > 0 ?
        `${seenLabel(session.runs, inside)}, ${self} in its own code` :
        isOnStacks ? 'Seen only in idle threads, which are not counted' : 'A phase, and no function'),
      markTag(marksLabel(fn))),
    neighbourTable(session, fn, inside, false));
}
