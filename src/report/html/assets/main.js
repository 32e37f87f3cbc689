// The table of views, the tabs and the keys. A new view is a file, a row here and one in html_page.c.

/**
 * @typedef {{runs: RawRun[], report?: Report, diff?: Diff}} Data
 * @typedef {{id: string, title: string, draw: () => HTMLElement, followsFocus?: boolean}} View
 */

/** @param {Session} session @param {Report} report @returns {View[]} */
function reportViews(session, report) {
  const findings = {id: 'findings', title: 'Findings', draw: () => findingsView(session, report)};
  const timeline = {id: 'timeline', title: 'Timeline', draw: () => timelineView(session)};
  const imports = {id: 'imports', title: 'Imports', draw: () => importsView(session, report.imports)};
  const {run, samples} = session;
  const first = report.findings.map(finding => run.places[finding.location].fn)
    .find(fn => samples.some(sample => sample.stack.path.includes(fn))) ||
    groupSamples(samples, workingIn).map(group => group.key)[0];
  if (!first) return run.pauses.length ? [findings, timeline] : [findings];
  /** @param {string} id @param {string} title @param {typeof sourceView} view */
  const ofFunction = (id, title, view) =>
    ({id, title, followsFocus: true, draw: () => view(session, session.focus || first)});
  return [
    findings,
    {id: 'flame', title: 'Flame graph', draw: () => flameView(session)},
    {id: 'tree', title: 'Call tree', draw: () => callTreeView(session)},
    {id: 'bottom-up', title: 'Bottom-up', draw: () => bottomUpView(session)},
    ofFunction('callers', 'Callers and callees', callersView),
    {id: 'graph', title: 'Call graph', draw: () => graphView(session)},
    ofFunction('map', 'Tree map', treeMapView),
    ofFunction('source', 'Source', sourceView),
    timeline,
    ...report.imports.length ? [imports] : [],
  ];
}

/** @param {Session} session @param {Diff} diff @returns {View[]} */
function diffViews(session, diff) {
  return [
    {id: 'changes', title: 'Changes', draw: () => changesView(session, diff)},
    {id: 'flame', title: 'Differential flame graph', draw: () => flameView(session)},
  ];
}

class Tabs {
  /** @param {Session} session @param {View[]} views */
  constructor(session, views) {
    this.session = session;
    this.views = views;
    this.current = views[0];
    /**
     * Views keep their zoom and their unfolded rows.
     * @type {Map<View, HTMLElement>}
     */
    this.drawn = new Map();
    this.tabs = views.map(view => {
      const tab = button('', () => this.open(view), view.title);
      tab.id = `tab-${view.id}`;
      tab.setAttribute('role', 'tab');
      return tab;
    });
    byId('tabs').append(withArrowKeys(el('div', '', ...this.tabs)));
    session.onNewFocus = () => this.current.followsFocus && this.redraw();
    addEventListener('hashchange', () => this.openFromAddress());
    addEventListener('keydown', event => this.onKey(event));
  }

  openFromAddress() {
    const view = this.views.find(each => `#${each.id}` === location.hash) || this.views[0];
    if (view !== this.current || this.drawn.size === 0) this.show(view);
  }

  /** @param {View} view */
  open(view) {
    this.show(view);
    location.hash = view.id;
  }

  /** @param {View} view */
  show(view) {
    this.current = view;
    this.tabs.forEach((tab, i) => {
      tab.setAttribute('aria-selected', String(this.views[i] === view));
      tab.tabIndex = this.views[i] === view ? 0 : -1;
    });
    byId('view').setAttribute('aria-labelledby', `tab-${view.id}`);
    this.redraw();
    byId('view').scrollTop = 0;
  }

  redraw() {
    const view = this.current, panel = byId('view'), active = document.activeElement;
    const focused = active && panel.contains(active) && (active.id || 'view');
    const content = (!view.followsFocus && this.drawn.get(view)) || view.draw();
    this.drawn.set(view, content);
    panel.replaceChildren(content);
    for (const element of content.querySelectorAll('button')) this.session.mark(element);
    if (focused) (byId(focused) || panel).focus();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const typing = /** @type {Element} */ (event.target).matches('[type=search], select');
    if (typing || event.ctrlKey || event.altKey || event.metaKey) return;
    const numbered = this.views['1234567890'.indexOf(event.key)];
    if (numbered) this.open(numbered);
    else if (event.key === 'Escape') this.session.select(undefined);
    else if (event.key === 'p') byId('selection').focus();
    else if (event.key === '/') {
      event.preventDefault();
      this.open(this.views.find(view => view.id === 'flame') || this.current);
      const search = byId('view').querySelector('input');
      if (search) search.focus();
    }
  }
}

function main() {
  /** @type {Data} */
  const {runs, report, diff} = JSON.parse(byId('data').textContent || '');
  const functions = new Functions(Boolean(diff));
  const names = diff ? ['before', 'after'] : [''];
  const session = new Session(runs.map((raw, i) => new Run(raw, functions, names[i])));
  for (const marks of report ? report.marks : []) {
    session.run.places[marks.location].fn.marks.push(marks);
  }
  const summary = report ? unstyled(report.remarks.heading.split('\n')[0]) : 'Before and after';
  byId('summary').textContent = summary;
  document.title = `${summary} · pausesample`;
  const views = report ? reportViews(session, report) : diffViews(session, /** @type {Diff} */ (diff));
  new Tabs(session, views).openFromAddress();
}

main();
