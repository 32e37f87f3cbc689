// The table of views, the tabs and the keys. A new view is a file, a row here and one in html_page.c.

/**
 * A view is drawn again when one of its `keys` changes in the address. Until then it stays as the
 * reader has left it.
 * @typedef {{id: string, title: string, keys: Key[], draw: () => HTMLElement}} View
 */

/** @param {Session} session @param {string} title @returns {View} */
function flameView(session, title) {
  const flame = new Flame(session);
  return {id: 'flame', title, keys: ['zoom', 'search', 'inverted', 'unfolded'],
    draw: () => flame.draw()};
}

/** @param {Session} session @param {Report} report @returns {View[]} */
function reportViews(session, report) {
  const {run, samples, address} = session;
  /** @param {string} id @param {string} title @param {Key[]} keys @param {typeof graphView} view */
  const row = (id, title, keys, view) => ({id, title, keys, draw: () => view(session)});
  const findings = row('findings', 'Findings', [], () => findingsView(session, report));
  const timeline = row('timeline', 'Timeline', [], timelineView);
  const first = report.findings.map(finding => run.places[finding.location].fn)
    .find(fn => samples.some(sample => sample.stack.path.includes(fn))) ||
    groupSamples(samples, workingIn).map(group => group.key)[0];
  if (!first) return run.pauses.length ? [findings, timeline] : [findings];
  const focus = () => session.functions[Number(address.get('fn') || -1)] || first;
  return [
    findings,
    flameView(session, 'Flame graph'),
    row('tree', 'Call tree', ['unfolded'], callTreeView),
    row('bottom-up', 'Bottom-up', ['unfolded'], bottomUpView),
    row('callers', 'Callers and callees', ['fn'], () => callersView(session, focus())),
    row('graph', 'Call graph', ['boxes', 'opened'], graphView),
    row('map', 'Tree map', ['map', 'unfolded'], treeMapView),
    row('source', 'Source', ['fn'], () => sourceView(session, focus())),
    timeline,
    ...report.imports.length > 0 ?
      [row('imports', 'Imports', ['sort'], () => importsView(session, report.imports))] : [],
  ];
}

/** @param {Session} session @param {Diff} diff @returns {View[]} */
function diffViews(session, diff) {
  return [
    {id: 'changes', title: 'Changes', keys: [], draw: () => changesView(session, diff)},
    ...session.samples.length > 0 ? [flameView(session, 'Differential flame graph')] : [],
  ];
}

/**
 * Focuses an element or, if it has been drawn again, what took its place.
 * @param {HTMLElement} element @param {HTMLElement} pane that it was in
 */
function refocus(element, pane) {
  const {query} = element.dataset;
  /** @type {HTMLElement | null} */
  const twin = element.isConnected ? element : (element.id && document.getElementById(element.id)) ||
    pane.querySelector(`[data-query="${query}"]`) || pane.querySelector('.zoomed');
  (twin || pane).focus({preventScroll: true});
}

class Tabs {
  /** @param {Session} session @param {View[]} views */
  constructor(session, views) {
    const {address} = session;
    this.session = session;
    this.views = views;
    this.main = byId('view');
    this.panel = new Panel(session);
    /** @type {Map<View, {values: string, content: HTMLElement}>} */
    this.drawn = new Map();
    /** Where the keyboard last was outside the panel, and where it was before the search. */
    this.beforePanel = this.main;
    this.beforeSearch = {element: this.main, view: ''};
    this.tabs = views.map(view => {
      const tab = button('', () => address.go({view: view.id}), view.title);
      tab.id = `tab-${view.id}`;
      tab.setAttribute('role', 'tab');
      return tab;
    });
    byId('tabs').append(withArrowKeys(el('div', '', ...this.tabs)));
  }

  start() {
    addEventListener('keydown', event => this.onKey(event));
    addEventListener('focusin', () => this.noteFocus());
    this.session.address.onChange = () => this.update();
    this.session.address.arrive();
  }

  current() {
    return this.views.find(view => view.id === this.session.address.get('view')) || this.views[0];
  }

  /** Shows the place that the address names. */
  update() {
    const active = /** @type {HTMLElement} */ (document.activeElement), aside = this.panel.element;
    const pane = [this.main, aside].find(each => each.contains(active));
    this.panel.update();
    this.show(this.current());
    for (const element of document.querySelectorAll('button')) this.session.mark(element);
    if (pane === aside && aside.hidden) refocus(this.beforePanel, this.main);
    else if (pane && active !== document.activeElement) refocus(active, pane);
  }

  noteFocus() {
    const active = /** @type {HTMLElement} */ (document.activeElement);
    if (active !== document.body && !this.panel.element.contains(active)) this.beforePanel = active;
  }

  /** @param {View} view */
  show(view) {
    const values = JSON.stringify(view.keys.map(key => this.session.address.get(key)));
    const earlier = this.drawn.get(view), label = `tab-${view.id}`;
    const content = earlier && earlier.values === values ? earlier.content : view.draw();
    this.drawn.set(view, {values, content});
    if (content.parentNode !== this.main) this.main.replaceChildren(content);
    if (this.main.getAttribute('aria-labelledby') === label) return;
    this.main.setAttribute('aria-labelledby', label);
    this.main.scrollTop = 0;
    for (const tab of this.tabs) {
      tab.setAttribute('aria-selected', String(tab.id === label));
      tab.tabIndex = tab.id === label ? 0 : -1;
    }
  }

  startSearch() {
    const element = /** @type {HTMLElement} */ (document.activeElement);
    this.beforeSearch = {element, view: this.current().id};
    if (this.views.some(view => view.id === 'flame')) this.session.address.go({view: 'flame'});
    (byId('search') || element).focus();
  }

  leaveSearch() {
    const {element, view} = this.beforeSearch;
    this.beforeSearch = {element: this.main, view: ''};
    if (view) this.session.address.go({view});
    refocus(element === document.body ? this.main : element, this.main);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const target = /** @type {Element} */ (event.target);
    if (event.ctrlKey || event.altKey || event.metaKey) return;
    if (event.key === 'Escape') {
      event.preventDefault();
      return target.id === 'search' ? this.leaveSearch() : this.session.select('');
    }
    if (target.matches('[type=search], [type=number], select')) return;
    const numbered = this.views['1234567890'.indexOf(event.key)];
    if (numbered) {
      this.session.address.go({view: numbered.id});
    } else if (event.key === 'p') {
      this.panel.element.focus();
    } else if (event.key === '/') {
      event.preventDefault();
      this.startSearch();
    }
  }
}

function main() {
  /** @type {Data} */
  const data = JSON.parse(byId('data').textContent || ''), {report, diff} = data;
  const session = new Session(data, new Address([byId('view'), byId('selection')]));
  const summary = report ? unstyled(report.remarks.heading.split('\n')[0]) : 'Before and after';
  byId('summary').textContent = summary;
  document.title = `${summary} · pausesample`;
  const views = report ? reportViews(session, report) : diffViews(session, /** @type {Diff} */ (diff));
  new Tabs(session, views).start();
}

main();
