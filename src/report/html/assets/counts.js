// Counting pauses. A pause counts once, however many threads or recursive calls it saw.

/** @param {Sample[]} samples in order of time */
function pausesIn(samples) {
  let count = 0;
  for (let i = 0; i < samples.length; i++) {
    if (i === 0 || samples[i].pause !== samples[i - 1].pause) count++;
  }
  return count;
}

/**
 * "7 of 10 pauses", for each run.
 * @param {Run[]} runs @param {Sample[]} samples
 */
function seenLabel(runs, samples) {
  return runs.map(run => {
    const seen = pausesIn(samples.filter(sample => sample.pause.run === run));
    return `${seen} of ${counted(run.usable, 'pause')} ${run.name}`.trim();
  }).join(', ');
}

/**
 * Files each sample once under each of its keys. The groups come most seen first.
 * @template Key
 * @param {Sample[]} samples @param {(stack: Stack, sample: Sample) => Key[]} keysOf
 */
function groupSamples(samples, keysOf) {
  /** @type {Map<Key, Sample[]>} */
  const groups = new Map();
  for (const sample of samples) {
    for (const key of keysOf(sample.stack, sample)) {
      const group = groups.get(key);
      if (!group) groups.set(key, [sample]);
      else if (lastOf(group) !== sample) group.push(sample);
    }
  }
  return [...groups].map(([key, group]) => ({key, samples: group, seen: pausesIn(group)}))
    .sort((a, b) => b.seen - a.seen);
}

/** @param {Sample[]} samples @param {Fn} fn */
function samplesInside(samples, fn) {
  return samples.filter(sample => sample.stack.path.includes(fn));
}

/** @param {Sample[]} samples @param {Place} place */
function samplesAt(samples, place) {
  return samples.filter(sample => sample.stack.places.includes(place));
}

/** @param {Sample[]} samples @param {Fn | undefined} fn */
function samplesEndingIn(samples, fn) {
  return samples.filter(({stack}) => lastOf(stack.path) === fn);
}

/**
 * The places from which one function calls another. A routine's wrapper does not call itself.
 * @param {Sample} sample @param {(caller: Place, callee: Place) => boolean} wanted
 */
function callsIn({stack: {places}}, wanted) {
  return places.flatMap((caller, i) => {
    const callee = places[i - 1];
    return callee && (caller.fn !== callee.fn || caller.file === callee.file) && wanted(caller, callee) ?
      [{caller, callee}] : [];
  });
}
