// The calls of the whole program or of a part, as boxes within boxes.

/** @typedef {{x: number, y: number, width: number, height: number}} Rect */

const MAP_TITLE = 19, MAP_BORDER = 3, SMALLEST_TILE = 5, CRUMBS = 4;

/**
 * Halves the list by weight and the rectangle along its longer side, until each has its own.
 * @param {number[]} weights @param {Rect} rect @returns {Rect[]}
 */
function tile(weights, rect) {
  if (weights.length < 2) return [rect];
  const total = weights.reduce((sum, weight) => sum + weight);
  let count = 1, first = weights[0];
  while (count < weights.length - 1 && first + weights[count] <= total / 2) first += weights[count++];
  const width = rect.width * first / total, height = rect.height * first / total;
  const [one, other] = rect.width > rect.height ?
    [{...rect, width}, {...rect, x: rect.x + width, width: rect.width - width}] :
    [{...rect, height}, {...rect, y: rect.y + height, height: rect.height - height}];
  return [...tile(weights.slice(0, count), one), ...tile(weights.slice(count), other)];
}

/**
 * A chain of calls is one box, which is named by its last and selects that.
 * @param {Session} session @param {Branch[]} chain
 */
function tileBox(session, chain) {
  const callers = chain.slice(0, -1).map(branch => `${branch.label()} › `).join('');
  const box = session.box(lastOf(chain), 'map', callers);
  if (chain[0].parent) box.children[0].append(el('small', '', ` ${chain[0].seen}`));
  return box;
}

/** @param {Session} session @param {Branch} zoomed */
function wayUp(session, zoomed) {
  const above = zoomed.ancestors().filter(branch => !branch.parent || !branch.heir());
  const link = (/** @type {Branch} */ branch) => el('span', '', button('link at',
    () => session.address.go({map: branch.parent ? branchQuery(branch) : ''}),
    branch.parent ? branch.label() : 'Whole program'));
  const middle = above.slice(1, -CRUMBS);
  return el('nav', 'chain', ...above.slice(0, 1).map(link),
    middle.length > 0 && el('span', '', revealer(`${middle.length} more`, () => middle.map(link))),
    ...above.slice(1 + middle.length).map(link),
    el('span', '', zoomed.parent ? zoomed.label() : 'Whole program'));
}

/** @param {Session} session */
function treeMapView(session) {
  const zoomed = session.zoomed('map', session.tree(TOP_DOWN.id));
  const {clientWidth, clientHeight} = byId('view');
  const whole = {x: 0, y: 0, width: clientWidth, height: Math.max(clientHeight - 130, 360)};
  const map = el('div', 'map');
  let tooSmall = 0;

  /** @param {Branch} first @param {Rect} rect */
  function draw(first, rect) {
    if (Math.min(rect.width, rect.height) < SMALLEST_TILE && ++tooSmall) return;
    const chain = first.fn && session.folds() ? first.chain() : [first], branch = lastOf(chain);
    const box = tileBox(session, chain);
    box.classList.toggle('zoomed', first === zoomed);
    Object.assign(box.style, {left: percent(rect.x / whole.width), top: `${rect.y}px`,
      width: percent(rect.width / whole.width), height: `${rect.height}px`});
    map.append(box);
    const children = branch.isRest && branch !== zoomed ? [] : branch.children();
    const inner = {x: rect.x + MAP_BORDER, y: rect.y + MAP_TITLE,
      width: rect.width - 2 * MAP_BORDER, height: rect.height - MAP_TITLE - MAP_BORDER};
    // The last share is the function's own code, and stays bare.
    const weights = [...children.map(child => child.samples.length), branch.ending().length];
    const rects = tile(weights.filter(weight => weight > 0), inner);
    children.forEach((child, i) => draw(child, rects[i]));
  }

  draw(zoomed, whole);
  map.style.height = `${whole.height}px`;
  return el('div', '', el('div', 'tools', wayUp(session, zoomed), session.foldToggle()),
    withArrowKeys(map),
    hint('Each box holds what it calls, by share of samples. Numbers are pauses. Select one to zoom ' +
      `in.${tooSmall > 0 ? ` Too small to draw here: ${counted(tooSmall, 'call')}.` : ''}`));
}
