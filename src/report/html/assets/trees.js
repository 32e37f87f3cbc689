// The call tree, the bottom-up tree and the import tree: tables whose rows unfold.

/**
 * `starts` is how it is first drawn: unfolded if it is large, or in any case, or not at all.
 * @typedef {{label: string, name: () => Child[], seen: number, self: number,
 *   starts: 'by size' | 'open' | 'shut', children: () => TreeRow[]}} TreeRow
 */

const ROWS_A_PAGE = 100, ROWS_UNFOLDED = 60, LONGEST_CHAIN_SHOWN = 6;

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
 * @param {Session} session @param {TreeRow[]} roots @param {Child[]} titles
 * @param {number} unfoldFrom rows seen in this share of the pauses are large
 */
function treeTable(session, roots, titles, unfoldFrom) {
  const of = session.run.usable;
  const table = el('div', 'card table tree',
    el('div', 'titles', ...titles.map(title => el('span', '', title))));
  let unfolded = 0, deepest = 1, byHand = false;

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
      twisty.setAttribute('aria-label', `Unfold ${row.label}`);
      twisty.setAttribute('aria-expanded', 'false');
      const isLarge = row.starts === 'by size' && row.seen >= of * unfoldFrom;
      if (!byHand && (row.starts === 'open' || (isLarge && unfolded++ < ROWS_UNFOLDED))) toggle();
    }
    // The steps shrink as the tree gets deeper, so that a callee always stands in from its caller.
    if (depth > deepest) table.style.setProperty('--deepest', String(deepest = depth));
    const name = el('span', 'name', el('i', 'indent'), twisty, el('span', 'words', ...row.name()));
    name.style.setProperty('--depth', String(depth));
    return el('div', '', el('div', 'row', meter(row.seen, of), meter(row.self, of), name), below);
  }

  table.addEventListener('keydown', treeKeys);
  paged(table, roots, ROWS_A_PAGE, row => draw(row, 0));
  byHand = true;
  return table;
}

/**
 * A function in a row, after the library functions that are folded before it.
 * @param {Session} session @param {Branch} branch
 */
function branchName(session, branch) {
  const {fn, folded} = branch, query = branchQuery(branch);
  if (!fn) return el('span', '', session.link('link faint', {query}, branch.label()));
  const through = folded.size > 0 && revealer(`⋯ ${folded.size} folded`, () => [el('span', 'through',
    ...[...folded].map(each => el('span', '', session.functionLink(each))))]);
  if (through) through.title = `Through ${counted(folded.size, 'library function')}`;
  return el('span', '', through, session.functionLink(fn, query), markTag(marksLabel(fn)));
}

/** @param {Session} session @param {Branch[]} chain */
function chainName(session, chain) {
  const names = (/** @type {Branch[]} */ part) => part.map(branch => branchName(session, branch));
  const middle = chain.length > LONGEST_CHAIN_SHOWN ? chain.slice(3, -2) : [];
  const holder = el('span', '', revealer(`${middle.length} more calls`,
    () => [paged(el('span', 'calls'), middle, ROWS_A_PAGE, each => branchName(session, each))]));
  const {fn} = lastOf(chain);
  return [el('span', chain[0].walk.step > 0 ? 'calls' : 'calls backward', ...middle.length > 0 ?
    [...names(chain.slice(0, 3)), holder, ...names(chain.slice(-2))] : names(chain)),
  fn && el('span', 'faint', fn.origin)];
}

/**
 * A row for a branch and the unbranched chain under it.
 * @param {Session} session @param {Branch} branch @param {(branch: Branch) => number} selfOf
 * @param {Set<Branch>} open those above the selection
 * @returns {TreeRow}
 */
function branchRow(session, branch, selfOf, open) {
  const chain = session.folds() && branch.parent && branch.fn ? branch.chain() : [branch];
  const last = lastOf(chain), [only, second] = last.children();
  const below = only && only.isRest && !second ? only : last;
  return {
    label: last.label(), name: () => chainName(session, chain), seen: branch.seen, self: selfOf(last),
    starts: open.has(below) ? 'open' : below.isRest ? 'shut' : 'by size',
    children: () => below.children().map(child => branchRow(session, child, selfOf, open)),
  };
}

/** @param {Session} session */
function aboveSelection(session) {
  const {branch} = session.choice() || {branch: undefined};
  return new Set(branch ? branch.ancestors() : []);
}

/** @param {Session} session */
function callTreeView(session) {
  const open = aboveSelection(session);
  const roots = session.tree(TOP_DOWN.id).children()
    .map(branch => branchRow(session, branch, each => pausesIn(each.ending()), open));
  return el('div', '', el('div', 'tools', session.foldToggle()),
    hint('Pauses: those in this call or under it. Self: those in its own code. Calls that never ' +
      'branch share a row, and ⋯ stands for library functions.'),
    treeTable(session, roots, ['Pauses', 'Self', 'Function, then what it calls'], 0.15));
}

/**
 * Every function, and under it the callers of its innermost call.
 * @param {Session} session
 */
function bottomUpView(session) {
  const open = aboveSelection(session), opened = new Set([...open].map(branch => branch.walk.id));
  const own = new Map(groupSamples(session.samples, stack => stack.path.slice(-1))
    .map(group => [group.key, group.seen]));
  /** @type {TreeRow[]} */
  const roots = session.byFunction().map(({key, seen}) => ({
    label: key.label, seen, self: own.get(key) || 0, starts: opened.has(key.id) ? 'open' : 'shut',
    name: () => [session.functionLink(key), markTag(marksLabel(key)), el('span', 'faint', key.origin)],
    children: () => session.tree(key.id).children().map(branch =>
      branchRow(session, branch, each => pausesIn(samplesEndingIn(each.samples, key)), open)),
  }));
  return el('div', '', el('div', 'tools', session.foldToggle()),
    hint('Every function, by the pauses in its own code (Self). Unfold one to see its callers.'),
    treeTable(session, roots.sort((a, b) => b.self - a.self),
      ['Pauses', 'Self', 'Function, then its callers'], Infinity));
}

/** @param {Session} session @param {Import[]} imports */
function importsView(session, imports) {
  const bySelf = session.address.get('sort') === 'self';
  /** @type {Map<string, Import[]>} */
  const under = new Map();
  for (const each of imports) entryOf(under, bySelf ? '' : each.importer, () => []).push(each);
  /** @param {string} importer @returns {TreeRow[]} */
  const rowsUnder = importer => (under.get(importer) || []).map(each => {
    const place = session.run.places[each.location];
    return {
      label: each.module, seen: each.seen, self: each.self, starts: 'by size',
      name: () => [session.functionLink(place.fn),
        el('span', 'faint', [placeLabel(place), each.doing].filter(part => part).join(' · '))],
      children: () => rowsUnder(each.module),
    };
  });
  /** @param {string} title @param {string} sort */
  const sorter = (title, sort) => {
    const element = button('sorter', () => session.address.go({sort}), title);
    element.id = `sort-${title.toLowerCase()}`;
    element.setAttribute('aria-pressed', String(bySelf === Boolean(sort)));
    return element;
  };
  const roots = bySelf ? rowsUnder('').sort((a, b) => b.self - a.self) : rowsUnder('');
  return el('div', '',
    hint('Self leaves out the imports under a module: select it to sort all modules by their own ' +
      'time. In the tree, each stands where it was first seen.'),
    treeTable(session, roots,
      [sorter('Pauses', ''), sorter('Self', 'self'), 'Module, and the line that imports it'], 0.1));
}
