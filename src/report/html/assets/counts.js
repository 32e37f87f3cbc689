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
 * @param {Sample[]} samples @param {(stack: Stack) => Key[]} keysOf
 */
function groupSamples(samples, keysOf) {
  /** @type {Map<Key, Sample[]>} */
  const groups = new Map();
  for (const sample of samples) {
    for (const key of keysOf(sample.stack)) {
      const group = groups.get(key);
      if (!group) groups.set(key, [sample]);
      else if (group[group.length - 1] !== sample) group.push(sample);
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
  return samples.filter(sample => sample.stack.places.some(each => samePlace(each, place)));
}

/** @param {Sample[]} samples @param {Fn | undefined} fn */
function samplesEndingIn(samples, fn) {
  return samples.filter(({stack}) => stack.path[stack.path.length - 1] === fn);
}

/** @typedef {(stack: Stack, depth: number) => Fn | undefined} Walk */

/** @type {Walk} */
const TOP_DOWN = (stack, depth) => stack.path[depth];
/** @type {Walk} */
const BOTTOM_UP = (stack, depth) => stack.path[stack.path.length - 1 - depth];

/** A node of a prefix tree. Children are found on demand, so depth costs only what is shown. */
class Branch {
  /** @param {Sample[]} samples @param {Walk} walk @param {Branch} [parent] @param {Fn} [fn] */
  constructor(samples, walk, parent, fn) {
    this.samples = samples;
    this.walk = walk;
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.seen = pausesIn(samples);
    /** Its area in a picture. The two runs of a diff weigh the same. */
    this.weight = samples.reduce((sum, sample) => sum + 1 / (sample.pause.run.usable || 1), 0);
    /** @type {Branch[] | undefined} */
    this.found = undefined;
  }

  /** @returns {Branch[]} */
  children() {
    this.found = this.found || groupSamples(this.samples, stack => [this.walk(stack, this.depth)])
      .filter(group => group.key)
      .map(group => new Branch(group.samples, this.walk, this, group.key));
    return this.found;
  }

  /** The samples whose stacks go no further. */
  ending() {
    return this.samples.filter(sample => !this.walk(sample.stack, this.depth));
  }
}
