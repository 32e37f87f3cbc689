// What can be selected. A query such as "line_12" names a choice, so that an address can hold it.

/**
 * `title` is for one that is no count of a function's or a line's pauses.
 * @typedef {{samples: Sample[], fn?: Fn, place?: Place, title?: string, branch?: Branch}} Choice
 */

/**
 * Throws a RangeError for a number from an address that was not made for this report.
 * @template T
 * @param {T[] | undefined} list @param {number} index
 */
function pick(list, index) {
  if (!list || !(index in list)) throw new RangeError('no such item');
  return list[index];
}

/**
 * The counted samples that a filter leaves or, if there are none, those of idle threads.
 * @param {Session} session @param {(samples: Sample[]) => Sample[]} filter
 */
function countedIfAny(session, filter) {
  const samples = filter(session.samples);
  return samples.length > 0 ? samples : filter(session.registry.samples);
}

/** @param {Session} session @param {number} index @returns {Choice} */
function findingChoice({run, report}, index) {
  const finding = pick(report && report.findings, index), place = run.places[finding.location];
  return {fn: place.fn, place, samples: finding.samples.map(number => run.samples[number])};
}

/** @param {Session} session @param {Change} change */
function placeOfChange({runs}, {sides}) {
  const side = sides[1].location ? 1 : 0;
  return runs[side].places[sides[side].location];
}

/** @param {Pause} first @param {Pause} last */
function pausesLabel(first, last) {
  return first === last ? `pause ${first.index + 1}` : `pauses ${first.index + 1} to ${last.index + 1}`;
}

/** @type {Map<string, (session: Session, ...numbers: number[]) => Choice>} */
const CHOICES = new Map();

CHOICES.set('function', (session, id) => {
  const fn = pick(session.functions, id);
  return {fn, samples: countedIfAny(session, samples => samplesInside(samples, fn))};
});

CHOICES.set('line', (session, id) => {
  const place = pick(session.registry.places, id);
  return {fn: place.fn, place, samples: countedIfAny(session, samples => samplesAt(samples, place))};
});

CHOICES.set('finding', findingChoice);

// A loop's own line may be on no stack, so it stands for the finding's pauses in its function.
CHOICES.set('mention', (session, index, number) => {
  const {samples} = findingChoice(session, index);
  const mention = pick(pick(session.report && session.report.findings, index).mentions, number);
  const place = session.run.places[mention.location], pauses = new Set(mention.pauses);
  return {fn: place.fn, place,
    samples: samplesInside(samples, place.fn).filter(sample => pauses.has(sample.pause.index))};
});

CHOICES.set('change', (session, index) => {
  const change = pick(session.diff && session.diff.changes, index);
  const place = placeOfChange(session, change);
  return {fn: place.fn, place,
    samples: session.runs.flatMap((run, i) => change.sides[i].samples.map(each => run.samples[each]))};
});

// `shown` is the one of the two that is selected.
CHOICES.set('call', (session, from, to, shown) => ({
  fn: pick(session.functions, shown),
  samples: session.samples.filter(sample =>
    callsIn(sample, (caller, callee) => caller.fn.id === from && callee.fn.id === to).length > 0),
}));

CHOICES.set('site', (session, id, to) => {
  const place = pick(session.registry.places, id);
  return {fn: place.fn, place, samples: session.samples.filter(sample =>
    callsIn(sample, (caller, callee) => caller === place && callee.fn.id === to).length > 0)};
});

CHOICES.set('branch', (session, walk, folds, sample, depth) => {
  const found = session.tree(walk, folds > 0).descend(pick(session.registry.samples, sample), depth);
  const branch = pick(found && [found], 0);
  return {branch, fn: branch.fn, samples: branch.samples, title: branch.fn ? '' : branch.label()};
});

CHOICES.set('pauses', ({run}, first, last) => ({
  samples: run.pauses.slice(first, last + 1).flatMap(pause => pause.samples),
  title: `All threads, ${pausesLabel(pick(run.pauses, first), pick(run.pauses, last))}`,
}));

CHOICES.set('cell', ({run}, number, first, last) => {
  const thread = pick(run.threads, number);
  const samples = thread.samples.filter(({pause}) => first <= pause.index && pause.index <= last);
  const [most] = groupSamples(samples.filter(sample => sample.counts), workingIn);
  return {samples, fn: most && most.key,
    title: `${thread.label}, ${pausesLabel(pick(run.pauses, first), pick(run.pauses, last))}`};
});

/** @param {string} kind @param {number[]} numbers */
function queryFor(kind, ...numbers) {
  return [kind, ...numbers].join('_');
}

/** @param {Branch} branch */
function branchQuery(branch) {
  let root = branch;
  while (root.parent) root = root.parent;
  return queryFor('branch', branch.walk.id, Number(root.folds), branch.samples[0].id, branch.depth);
}

/** @param {Session} session @param {string} query @returns {Choice | undefined} */
function resolve(session, query) {
  const [kind, ...numbers] = query.split('_');
  const choose = CHOICES.get(kind);
  try {
    return choose && choose(session, ...numbers.map(Number));
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
