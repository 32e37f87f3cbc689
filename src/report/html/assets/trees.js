// The call tree, the bottom-up tree and the import tree: tables whose rows unfold.

/**
 * @typedef {{fn: Fn, samples?: Sample[], seen: number, self: number, note: string,
 *   children: () => TreeRow[]}} TreeRow
 */

const ROWS_A_PAGE = 100, ROWS_UNFOLDED = 60, DEEPEST_INDENT = 24;

/**
 * Arrow keys move between rows, and fold and unfold them.
 * @param {KeyboardEvent} event
 */
function treeKeys(event) {
  const table = /** @type {HTMLElement} */ (event.currentTarget);
  const row = /** @type {HTMLElement} */ (event.target).closest('.row');
  if (!row || !event.key.startsWith('Arrow') || event.altKey) return;
  event.preventDefault();
  const twisty = /** @type {HTMLElement} */ (row.querySelector('.twisty'));
  const open = twisty.getAttribute('aria-expanded');
  if (event.key === (open === 'true' ? 'ArrowLeft' : open && 'ArrowRight')) return twisty.click();
  const rows = [...table.querySelectorAll('.row')];
  const step = event.key === 'ArrowUp' || event.key === 'ArrowLeft' ? -1 : 1;
  const next = rows[rows.indexOf(row) + step];
  if (next) /** @type {HTMLElement} */ (next.querySelector('.link')).focus();
}

/**
 * @param {Session} session @param {TreeRow[]} roots @param {string[]} titles
 * @param {number} unfoldFrom rows seen in this share of the pauses start unfolded
 */
function treeTable(session, roots, titles, unfoldFrom) {
  const of = session.run.usable;
  let unfolded = 0;

  /** @param {TreeRow} row @param {number} depth @returns {HTMLElement} */
  function draw(row, depth) {
    const children = row.children(), below = el('div');
    const toggle = () => {
      const open = below.children.length === 0;
      below.replaceChildren();
      if (open) paged(below, children, ROWS_A_PAGE, child => draw(child, depth + 1));
      twisty.setAttribute('aria-expanded', String(open));
    };
    const twisty = children.length ? button('twisty', toggle) : el('span', 'twisty');
    if (children.length) {
      twisty.tabIndex = -1;
      twisty.setAttribute('aria-label', `Unfold ${row.fn.label}`);
      twisty.setAttribute('aria-expanded', 'false');
      if (row.seen >= of * unfoldFrom && unfolded++ < ROWS_UNFOLDED) toggle();
    }
    const name = el('span', 'name', twisty, session.functionLink(row.fn, row.samples),
      el('span', 'faint', row.note), markTag(marksLabel(row.fn)));
    name.style.setProperty('--depth', String(Math.min(depth, DEEPEST_INDENT)));
    return el('div', '', el('div', 'row', meter(row.seen, of), meter(row.self, of), name), below);
  }

  const table = el('div', 'card table',
    el('div', 'titles', ...titles.map(title => el('span', '', title))));
  table.addEventListener('keydown', treeKeys);
  return paged(table, roots, ROWS_A_PAGE, row => draw(row, 0));
}

/** @param {Branch} branch @param {(branch: Branch) => number} selfOf @returns {TreeRow} */
function branchRow(branch, selfOf) {
  const fn = /** @type {Fn} */ (branch.fn);
  return {
    fn, samples: branch.samples, seen: branch.seen, self: selfOf(branch), note: fn.origin,
    children: () => branch.children().map(child => branchRow(child, selfOf)),
  };
}

/** @param {Session} session */
function callTreeView(session) {
  const roots = new Branch(session.samples, TOP_DOWN).children()
    .map(branch => branchRow(branch, each => pausesIn(each.ending())));
  return el('div', '',
    hint('Pauses: those in this call or under it. Self: those in its own code.'),
    treeTable(session, roots, ['Pauses', 'Self', 'Function, then what it calls'], 0.15));
}

/**
 * Every function, and under it the callers of its innermost call.
 * @param {Session} session
 */
function bottomUpView(session) {
  const roots = groupSamples(session.samples, stack => stack.path).map(({key, samples}) => {
    /** @type {Walk} */
    const walk = (stack, depth) => stack.path[stack.path.lastIndexOf(key) - 1 - depth];
    return branchRow(new Branch(samples, walk, undefined, key),
      each => pausesIn(samplesEndingIn(each.samples, key)));
  }).sort((a, b) => b.self - a.self);
  return el('div', '',
    hint('Every function, by the pauses in its own code (Self). Unfold one to see its callers.'),
    treeTable(session, roots, ['Pauses', 'Self', 'Function, then its callers'], Infinity));
}

/** @param {Session} session @param {Import[]} imports */
function importsView(session, imports) {
  /** @param {string} importer @returns {TreeRow[]} */
  const rowsUnder = importer => imports.filter(each => each.importer === importer).map(each => {
    const place = session.run.places[each.location];
    return {
      fn: place.fn, seen: each.seen, self: each.self, children: () => rowsUnder(each.module),
      note: [placeLabel(place), each.doing].filter(part => part).join(' · '),
    };
  });
  return el('div', '',
    hint('Self leaves out the imports under a module. Each stands where it was first seen.'),
    treeTable(session, rowsUnder(''), ['Pauses', 'Self', 'Module, and the line that imports it'], 0.1));
}
