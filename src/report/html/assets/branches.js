// Prefix trees of stacks, in which runs of library frames can be folded.

/**
 * A way along a stack's `path`: from the root's position, a step at a time.
 * @typedef {{id: number, start: (stack: Stack) => number, step: number}} Walk
 */

/** @type {Walk} */
const TOP_DOWN = {id: -1, start: () => -1, step: 1};
/** @type {Walk} */
const INVERTED = {id: -2, start: stack => stack.path.length, step: -1};

/** @param {Fn} fn @returns {Walk} */
function callersOf(fn) {
  return {id: fn.id, start: stack => stack.path.lastIndexOf(fn), step: -1};
}

/** @param {Fn} fn */
function isLandmark(fn) {
  return fn.mine || fn.isImport;
}

/**
 * Of a run of library frames, only the first is shown: it is what the user's code calls.
 * @param {Fn[]} path @param {number} at
 */
function isFolded(path, at) {
  return at > 0 && at < path.length && !isLandmark(path[at]) && !isLandmark(path[at - 1]);
}

/**
 * A node. Children are found on demand, so depth costs only what is shown. One that has a parent
 * but no function stands for the library frames in which its stacks end, and its children for those.
 */
class Branch {
  /** @param {Walk} walk @param {boolean} folds @param {Fn} [fn] @param {Branch} [parent] */
  constructor(walk, folds, fn, parent) {
    this.walk = walk;
    this.folds = folds;
    this.fn = fn;
    this.parent = parent;
    this.isRest = Boolean(parent) && !fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {Sample[]} */
    this.samples = [];
    /**
     * Where it stands in each sample's path.
     * @type {number[]}
     */
    this.positions = [];
    /**
     * The functions that are folded between it and its parent, or into it.
     * @type {Set<Fn>}
     */
    this.folded = new Set();
    this.seen = 0;
    /** Its area in a picture. The two runs of a diff weigh the same. */
    this.weight = 0;
    /** @type {Branch[] | undefined} */
    this.found = undefined;
  }

  /** @param {Sample[]} samples @param {Walk} walk @param {boolean} folds @param {Fn} [fn] */
  static root(samples, walk, folds, fn) {
    const root = new Branch(walk, folds, fn);
    for (const sample of samples) root.add(sample, walk.start(sample.stack));
    return root;
  }

  /** @param {Sample} sample @param {number} position */
  add(sample, position) {
    if (this.samples.length === 0 || lastOf(this.samples).pause !== sample.pause) this.seen++;
    this.weight += 1 / (sample.pause.run.usable || 1);
    this.samples.push(sample);
    this.positions.push(position);
  }

  /** @returns {Branch[]} most seen first */
  children() {
    if (this.found) return this.found;
    const {walk} = this, folds = this.folds && Boolean(this.fn);
    /** @type {Map<Fn | undefined, Branch>} */
    const byFunction = new Map();
    this.samples.forEach((sample, i) => {
      const {path} = sample.stack, first = this.positions[i] + walk.step;
      if (!path[first]) return;
      let at = first;
      while (folds && isFolded(path, at)) at += walk.step;
      const fn = path[at];
      const child = entryOf(byFunction, fn, () => new Branch(walk, this.folds && !!fn, fn, this));
      child.add(sample, fn ? at : this.positions[i]);
      for (let each = first; each !== at; each += walk.step) child.folded.add(path[each]);
    });
    this.found = [...byFunction.values()].sort((a, b) => b.seen - a.seen);
    return this.found;
  }

  /** The samples whose stacks go no further. */
  ending() {
    return this.samples.filter(({stack}, i) => !stack.path[this.positions[i] + this.walk.step]);
  }

  /** Its one child, if that is a function which all its samples go on to. */
  heir() {
    const [child] = this.children();
    return child && child.fn && child.samples.length === this.samples.length ? child : undefined;
  }

  /** Itself, and its heir, and so on. */
  chain() {
    /** @type {Branch[]} */
    const chain = [];
    for (let each = /** @type {Branch | undefined} */ (this); each; each = each.heir()) chain.push(each);
    return chain;
  }

  /** From the root down to its parent. */
  ancestors() {
    const ancestors = [];
    for (let each = this.parent; each; each = each.parent) ancestors.push(each);
    return ancestors.reverse();
  }

  /** @param {Sample} sample @param {number} depth @returns {Branch | undefined} */
  descend(sample, depth) {
    let branch = /** @type {Branch | undefined} */ (this);
    while (branch && branch.depth < depth) {
      branch = branch.children().find(child => child.samples.includes(sample));
    }
    return branch;
  }

  label() {
    if (this.fn) return this.fn.label;
    if (!this.isRest) return 'all';
    const [most] = groupSamples(this.samples, stack => [lastOf(stack.path)]);
    return this.folded.size === 1 ? `⋯ ${most.key.label}` :
      `⋯ ${this.folded.size} library functions, such as ${most.key.label}`;
  }
}
