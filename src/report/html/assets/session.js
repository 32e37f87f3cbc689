// What every view is given: the runs, the reader's place, and links that change it.

/** @typedef {{runs: RawRun[], report?: Report, diff?: Diff}} Data */

class Session {
  /** @param {Data} data @param {Address} address */
  constructor({runs: raws, report, diff}, address) {
    const {registry, runs} = readRuns(raws, diff ? ['before', 'after'] : ['']);
    this.registry = registry;
    this.functions = registry.functions.all;
    this.runs = runs;
    this.run = lastOf(runs);
    this.report = report;
    this.diff = diff;
    this.address = address;
    this.samples = runs.flatMap(run => run.samples);
    /** Without code of the user's, folding the libraries would leave nothing. */
    this.hasLandmarks = this.functions.some(isLandmark);
    /** @type {Map<string, Branch>} */
    this.trees = new Map();
    /** @type {{query: string, choice?: Choice}} */
    this.resolved = {query: ''};
    /** @type {{key: Fn, samples: Sample[], seen: number}[] | undefined} */
    this.ranked = undefined;
    for (const marks of report ? report.marks : []) this.run.places[marks.location].fn.marks.push(marks);
  }

  /** @returns {Choice | undefined} */
  choice() {
    const query = this.address.get('chosen');
    if (query !== this.resolved.query) this.resolved = {query, choice: resolve(this, query)};
    return this.resolved.choice;
  }

  /** @param {string} query @param {Changes} also */
  select(query, also = {}) {
    const choice = resolve(this, query);
    this.resolved = {query, choice};
    this.address.go({chosen: query, pause: '', ...choice && choice.fn && {fn: String(choice.fn.id)},
      ...also});
  }

  /** Every counted function with its samples, most seen first. */
  byFunction() {
    this.ranked = this.ranked || groupSamples(this.samples, stack => stack.path);
    return this.ranked;
  }

  folds() {
    return !this.address.get('unfolded');
  }

  /** @param {number} walk its id @returns {Branch} */
  tree(walk, folds = this.folds()) {
    const hides = folds && this.hasLandmarks;
    return entryOf(this.trees, `${walk} ${hides}`, () => {
      if (walk < 0) return Branch.root(this.samples, walk === INVERTED.id ? INVERTED : TOP_DOWN, hides);
      const fn = pick(this.functions, walk);
      return Branch.root(samplesInside(this.samples, fn), callersOf(fn), hides, fn);
    });
  }

  /**
   * The branch of `root` that the address is zoomed to.
   * @param {Key} key @param {Branch} root
   */
  zoomed(key, root) {
    const {branch} = resolve(this, this.address.get(key)) || {branch: undefined};
    return branch && branch.ancestors()[0] === root ? branch : root;
  }

  /** @param {HTMLElement} element */
  mark(element) {
    const {fn, place} = this.choice() || {fn: undefined, place: undefined};
    const onLine = !place || !element.dataset.line || element.dataset.line === String(place.line);
    element.classList.toggle('chosen', !!fn && element.dataset.fn === String(fn.id) && onLine);
  }

  /**
   * A button that selects a function or line, and is marked whenever that is selected.
   * Without a `query` it stands for all of that one's pauses.
   * @param {string} classes @param {{fn?: Fn, place?: Place, query?: string, also?: Changes}} what
   * @param {Child[]} children
   */
  link(classes, {place, fn = place && place.fn, query, also}, ...children) {
    const own = query || (place ? queryFor('line', place.id) : queryFor('function', fn ? fn.id : 0));
    const element = button(`${classes} ${fn && fn.mine ? 'mine' : 'library'}`,
      () => this.select(own, also), ...children);
    element.dataset.query = own;
    if (!fn) return element;
    element.title = fullName(fn) + (place && place.line ? `\n${place.file}:${place.line}` : '');
    element.dataset.fn = String(fn.id);
    if (place) element.dataset.line = String(place.line);
    this.mark(element);
    return element;
  }

  /** @param {Fn} fn @param {string} [query] */
  functionLink(fn, query) {
    return this.link('link', {fn, query}, ...breakable(fn.label));
  }

  /** @param {Place} place @param {string} [query] */
  placeLink(place, label = placeLabel(place), query) {
    return this.link('link at', {place, query}, label);
  }

  /**
   * A branch's box in a picture, which also zooms to it.
   * @param {Branch} branch @param {Key} zoom @param {string} callers to name before it
   */
  box(branch, zoom, callers = '') {
    const {fn, folded, parent} = branch, query = branchQuery(branch);
    const seen = seenLabel(this.runs, branch.samples), through = fn && folded.size > 0;
    const element = parent ?
      this.link(fn ? 'box' : 'box fold', {fn, query, also: {[zoom]: query}},
        fn ? shrinkingName(fn, through ? '⋯ ' : '', callers) :
          el('span', '', el('span', '', branch.label()))) :
      button('box all', () => this.address.go({[zoom]: ''}),
        el('span', '', el('span', '', `all: ${seen}`)));
    element.title = [fn ? callers + fullName(fn) : branch.label(), seen, fn && marksLabel(fn),
      through && `through ${counted(folded.size, 'folded library function')}`]
      .filter(line => line).join('\n');
    // From 0 to 1, so that neighbours differ and a function keeps its colour.
    if (fn) element.style.setProperty('--tone', (fn.id * 0.618 % 1).toFixed(2));
    return element;
  }

  /**
   * A checkbox for a part of the address. Zooms are dropped, since they belong to another tree.
   * @param {Key} key @param {string} label @param {boolean} ticked while that part is not set
   */
  toggle(key, label, ticked) {
    const box = el('input');
    Object.assign(box, {type: 'checkbox', id: key, checked: !this.address.get(key) === ticked});
    box.addEventListener('change', () =>
      this.address.go({[key]: box.checked === ticked ? '' : '1', zoom: '', map: ''}));
    return el('label', '', box, ` ${label}`);
  }

  foldToggle() {
    return this.toggle('unfolded', 'Fold library frames and chains', true);
  }

  /**
   * The heading of a view that shows one function, with a list of all.
   * @param {Fn} fn
   */
  functionPicker(fn) {
    const ranked = this.byFunction();
    const groups = ranked.some(group => group.key === fn) ? ranked : [{key: fn, seen: 0}, ...ranked];
    const list = el('select');
    for (const {key, seen} of groups) {
      list.add(new Option(`${key.label}  (${counted(seen, 'pause')})`, '', false, key === fn));
    }
    list.id = 'picker';
    list.addEventListener('change', () =>
      this.select(queryFor('function', groups[list.selectedIndex].key.id)));
    return el('div', 'tools', el('label', '', 'Function ', list));
  }
}
