// The flame graph. With two runs it is differential.

const FLAME_ROW = 21, FLAME_ROWS = 200, FLAME_ANCESTORS = 12, THINNEST_FLAME = 0.002;

class Flame {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.zoomed = new Branch(session.samples, TOP_DOWN);
    this.picture = el('div');
    this.matches = el('span', 'faint');
    this.matches.id = 'matches';
    this.search = el('input');
    this.search.type = 'search';
    this.search.placeholder = this.search.ariaLabel = 'Search functions';
    this.search.addEventListener('input', () => this.draw());
    this.inverted = el('input');
    this.inverted.type = 'checkbox';
    this.inverted.addEventListener('change', () => this.reset());
  }

  reset() {
    this.zoomed = new Branch(this.session.samples, this.inverted.checked ? BOTTOM_UP : TOP_DOWN);
    this.draw();
  }

  /** @param {Fn} fn */
  isMatch(fn) {
    const sought = this.search.value.toLowerCase();
    return sought !== '' && `${fn.name}\n${fn.label}`.toLowerCase().includes(sought);
  }

  /** @param {HTMLElement} box @param {Branch} branch */
  colourByChange(box, branch) {
    const [before, after] = this.session.runs.map(run =>
      pausesIn(branch.samples.filter(sample => sample.pause.run === run)) / (run.usable || 1));
    box.classList.add(after > before ? 'grew' : 'shrank');
    box.style.setProperty('--change', percent(Math.sqrt(Math.abs(after - before)) * 0.85));
  }

  /** @param {Branch} branch @param {number} row @param {number} left @param {number} width */
  box(branch, row, left, width) {
    const {fn, samples} = branch;
    const box = fn ? this.session.box(this.isMatch(fn) ? 'match' : '', fn, samples) :
      el('button', 'box all', el('span', '', `all: ${seenLabel(this.session.runs, samples)}`));
    if (fn && this.session.runs.length > 1) this.colourByChange(box, branch);
    box.classList.toggle('outer', branch.depth < this.zoomed.depth);
    box.classList.toggle('zoomed', branch === this.zoomed);
    Object.assign(box.style, {top: `${row * FLAME_ROW}px`, left: percent(left), width: percent(width)});
    box.addEventListener('click', () => {
      this.zoomed = branch;
      this.draw();
      /** @type {HTMLElement} */ (this.picture.querySelector('.zoomed')).focus();
    });
    return box;
  }

  draw() {
    const outer = [];
    for (let each = this.zoomed.parent; each && outer.length < FLAME_ANCESTORS; each = each.parent) {
      outer.unshift(each);
    }
    const graph = el('div', this.search.value ? 'flame searching' : 'flame',
      ...outer.map((branch, row) => this.box(branch, row, 0, 1)));
    const share = (/** @type {Branch} */ branch) => branch.weight / this.zoomed.weight;
    let level = [{branch: this.zoomed, left: 0}], row = outer.length;
    for (; level.length > 0 && row < FLAME_ROWS; row++) {
      graph.append(...level.map(({branch, left}) => this.box(branch, row, left, share(branch))));
      level = level.flatMap(({branch, left}) => branch.children().map(child => {
        left += share(child);
        return {branch: child, left: left - share(child)};
      })).filter(({branch}) => share(branch) >= THINNEST_FLAME);
    }
    graph.style.height = `${row * FLAME_ROW}px`;
    this.picture.replaceChildren(withArrowKeys(graph),
      level.length > 0 ? hint('The stacks go deeper. Select a box in the last row to see more.') : '');
    this.countMatches();
  }

  countMatches() {
    const {samples, runs} = this.session;
    const found = new Set(runs.flatMap(each => each.places).map(place => place.fn)
      .filter(fn => this.isMatch(fn)));
    this.matches.textContent = this.search.value &&
      `Found in ${seenLabel(runs, samples.filter(s => s.stack.path.some(fn => found.has(fn))))}`;
  }
}

/** @param {[string, string][]} entries classes and their meanings */
function legend(entries) {
  return el('span', 'legend', ...entries.map(([classes, meaning]) =>
    el('span', '', el('i', classes), meaning)));
}

/** @param {Session} session */
function flameView(session) {
  const flame = new Flame(session);
  const differential = session.runs.length > 1;
  flame.draw();
  return el('div', '',
    el('div', 'tools', flame.search, el('label', '', flame.inverted, ' Inverted'),
      button('more', () => flame.reset(), 'Reset zoom'), flame.matches,
      legend(differential ? [['shrank', 'share fell'], ['grew', 'share grew']] :
        [['mine', 'your code'], ['library', 'libraries']])),
    flame.picture,
    hint(differential ?
      'Width is the share of samples in both runs together, so what vanished still shows. Colour ' +
      'is the change in the share of pauses, which may be chance: Changes says where it is not.' :
      'Width is the share of samples. Select a box to zoom in and list its pauses.'));
}
