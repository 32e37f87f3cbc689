// The reader's place, kept in the address and the history: "#flame?zoom=...&search=lock".

/**
 * `view` is a tab's id; `chosen`, `zoom` and `map` are queries; `fn` is the id of the function that
 * was last selected. What is not set is ''.
 * @typedef {'view' | 'chosen' | 'fn' | 'pause' | 'zoom' | 'search' | 'inverted' | 'unfolded' | 'map' |
 *   'boxes' | 'opened' | 'sort'} Key
 * @typedef {Partial<Record<Key, string>>} Changes
 */

const SCROLL_SETTLES_MS = 150;

class Address {
  /** @param {HTMLElement[]} panes whose scroll belongs to the place */
  constructor(panes) {
    this.panes = panes;
    this.values = new URLSearchParams();
    this.onChange = () => {};
    this.timer = 0;
    this.read();
    addEventListener('popstate', () => this.arrive());
    addEventListener('pagehide', () => this.keepScroll());
    for (const pane of panes) {
      pane.addEventListener('scroll', () => {
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.keepScroll(), SCROLL_SETTLES_MS);
      });
    }
  }

  read() {
    const [view, values = ''] = location.hash.slice(1).split('?');
    this.values = new URLSearchParams(values);
    this.values.set('view', view);
  }

  /** @param {Key} key */
  get(key) {
    return this.values.get(key) || '';
  }

  /** Shows the place that the browser has come to. */
  arrive() {
    clearTimeout(this.timer);
    this.read();
    this.onChange();
    if (history.state) this.panes.forEach((pane, i) => { pane.scrollTop = history.state[i]; });
  }

  keepScroll() {
    const tops = this.panes.map(pane => pane.scrollTop);
    if (String(tops) !== String(history.state || tops.map(() => 0))) history.replaceState(tops, '');
  }

  /** @param {Changes} changes @param {boolean} inPlace whether Back should skip the old place */
  go(changes, inPlace = false) {
    const values = new URLSearchParams(this.values);
    for (const [key, value] of Object.entries(changes)) {
      if (value) values.set(key, value);
      else values.delete(key);
    }
    const view = values.get('view') || '';
    values.delete('view');
    const hash = `#${view}${String(values) && '?'}${values}`;
    if (hash === (location.hash || '#')) return;
    this.keepScroll();
    if (inPlace) history.replaceState(history.state, '', hash);
    else history.pushState(null, '', hash);
    this.read();
    this.onChange();
    this.keepScroll();
  }
}
