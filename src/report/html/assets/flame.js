// The flame graph. With two runs it is differential.

const FLAME_ROW = 21, FLAME_ROWS = 200, FLAME_ANCESTORS = 12, THINNEST_FLAME = 0.002;
const SHORTEST_FOLDED_CHAIN = 6;

/** One drawing of the boxes. */
class FlamePicture {
  /** @param {Session} session @param {Branch} zoomed @param {Set<Fn>} found by the search */
  constructor(session, zoomed, found) {
    this.session = session;
    this.zoomed = zoomed;
    this.found = found;
    this.element = el('div', found.size > 0 ? 'flame searching' : 'flame');
    this.rows = 0;
    this.tooThin = 0;
    this.tooDeep = false;
    const outer = zoomed.ancestors(), skipped = outer.slice(1, 1 - FLAME_ANCESTORS);
    const boxes = skipped.length < 2 ? outer.map(branch => this.box(branch)) :
      [this.box(outer[0]), this.chainBox(skipped, lastOf(skipped)),
        ...outer.slice(1 + skipped.length).map(branch => this.box(branch))];
    boxes.forEach((box, row) => this.put(box, row, 0, 1).classList.add('outer'));
    this.grow(zoomed, boxes.length, 0, !zoomed.parent);
    this.element.style.height = `${this.rows * FLAME_ROW}px`;
  }

  /** @param {HTMLElement} box @param {number} row @param {number} left @param {number} width */
  put(box, row, left, width) {
    Object.assign(box.style, {top: `${row * FLAME_ROW}px`, left: percent(left), width: percent(width)});
    this.rows = Math.max(this.rows, row + 1);
    return this.element.appendChild(box);
  }

  /** @param {HTMLElement} box @param {Branch} branch */
  colourByChange(box, branch) {
    const [before, after] = this.session.runs.map(run =>
      pausesIn(branch.samples.filter(sample => sample.pause.run === run)) / (run.usable || 1));
    box.classList.add(after > before ? 'grew' : 'shrank');
    box.style.setProperty('--change', percent(Math.sqrt(Math.abs(after - before)) * 0.85));
  }

  /** @param {Branch} branch */
  hidesHit({folded}) {
    return [...folded].some(fn => this.found.has(fn));
  }

  /** @param {Branch} branch */
  box(branch) {
    const box = this.session.box(branch, 'zoom');
    if (branch.parent && this.session.runs.length > 1) this.colourByChange(box, branch);
    box.classList.toggle('match', !!branch.fn && this.found.has(branch.fn));
    box.classList.toggle('holds', this.hidesHit(branch));
    box.classList.toggle('zoomed', branch === this.zoomed);
    return box;
  }

  /** @param {Branch[]} chain @param {Branch} target to zoom to */
  chainBox(chain, target) {
    const names = chain.map(branch => branch.label()).join(' › ');
    const box = button('box fold', () => this.session.address.go({zoom: branchQuery(target)}),
      el('span', '', el('span', '', `⋯ ${chain.length} calls: ${names}`)));
    box.title = names;
    if (this.session.runs.length > 1) this.colourByChange(box, target);
    box.classList.toggle('holds',
      chain.some(branch => (branch.fn && this.found.has(branch.fn)) || this.hidesHit(branch)));
    return box;
  }

  /**
   * Draws a branch and all under it. The chain that is zoomed to is not folded.
   * @param {Branch} branch @param {number} row @param {number} left @param {boolean} mayFold
   */
  grow(branch, row, left, mayFold) {
    const width = branch.weight / this.zoomed.weight;
    this.tooThin += Number(width < THINNEST_FLAME);
    this.tooDeep = this.tooDeep || row >= FLAME_ROWS;
    if (width < THINNEST_FLAME || row >= FLAME_ROWS) return;
    this.put(this.box(branch), row, left, width);
    if (branch.isRest && branch !== this.zoomed) return;
    const chain = mayFold && branch.fn && this.session.folds() ? branch.chain() : [];
    if (chain.length >= SHORTEST_FOLDED_CHAIN) {
      this.put(this.chainBox(chain.slice(1, -2), chain[1]), row + 1, left, width);
      this.grow(chain[chain.length - 2], row + 2, left, false);
      return;
    }
    for (const child of branch.children()) {
      this.grow(child, row + 1, left, mayFold || child !== branch.heir());
      left += child.weight / this.zoomed.weight;
    }
  }
}

/** @param {[string, string][]} entries classes and their meanings */
function legend(entries) {
  return el('span', 'legend', ...entries.map(([classes, meaning]) =>
    el('span', '', el('i', classes), meaning)));
}

/** It outlives its drawings, so that typing is not interrupted. */
class Flame {
  /** @param {Session} session */
  constructor(session) {
    const {address} = session;
    this.session = session;
    this.search = el('input');
    Object.assign(this.search,
      {type: 'search', id: 'search', placeholder: 'Search functions', ariaLabel: 'Search functions'});
    this.search.addEventListener('input', () =>
      address.go({search: this.search.value}, Boolean(address.get('search') && this.search.value)));
    this.tools = el('span', 'beside');
    this.picture = el('div');
    this.element = el('div', '', el('div', 'tools', this.search, this.tools), this.picture);
  }

  /** @param {Set<Fn>} found @param {Branch} zoomed */
  countMatches(found, zoomed) {
    const {samples, runs} = this.session, within = new Set(zoomed.samples);
    const hits = samples.filter(({stack}) => stack.path.some(fn => found.has(fn)));
    const outside = pausesIn(hits.filter(sample => !within.has(sample)));
    return `Found in ${seenLabel(runs, hits)}` +
      (outside > 0 ? `. Hits on ${counted(outside, 'pause')} lie outside the zoom` : '');
  }

  draw() {
    const {session} = this, {address} = session, differential = session.runs.length > 1;
    const sought = address.get('search').trim().toLowerCase();
    const found = new Set(sought ?
      session.functions.filter(fn => fn.label.toLowerCase().includes(sought)) : []);
    const walk = address.get('inverted') ? INVERTED : TOP_DOWN;
    const zoomed = session.zoomed('zoom', session.tree(walk.id));
    const picture = new FlamePicture(session, zoomed, found);
    const matches = el('span', 'faint', sought && this.countMatches(found, zoomed),
      picture.element.querySelector('.holds') && '. A dashed box has a hit folded into it');
    const reset = button('more', () => address.go({zoom: ''}), 'Reset zoom');
    [matches.id, reset.id] = ['matches', 'reset'];
    if (this.search.value !== address.get('search')) this.search.value = address.get('search');
    this.tools.replaceChildren(session.toggle('inverted', 'Inverted', false), session.foldToggle(),
      reset, matches, legend(differential ? [['shrank', 'share fell'], ['grew', 'share grew']] :
        [['mine', 'your code'], ['library', 'libraries']]));
    this.picture.replaceChildren(el('div', '', withArrowKeys(picture.element),
      picture.tooDeep && hint('The stacks go deeper. Select a box in the last row to see more.'),
      picture.tooThin > 0 &&
        hint(`Too thin to draw: ${counted(picture.tooThin, 'call')}. Zoom in to see them.`),
      hint(differential ?
        'Width is the share of samples in both runs together, so what vanished still shows. Colour ' +
        'is the change in the share of pauses, which may be chance: Changes says where it is not.' :
        'Width is the share of samples. Select a box to zoom in and list its pauses. ⋯ marks folded ' +
        'frames.')));
    return this.element;
  }
}
