// What a function calls, as boxes within boxes.

/** @typedef {{x: number, y: number, width: number, height: number}} Rect */

const MAP_TITLE = 19, MAP_BORDER = 3, SMALLEST_TILE = 5;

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
 * @param {Session} session @param {HTMLElement} map @param {Branch} branch @param {Rect} rect
 * @param {Rect} whole
 */
function drawTile(session, map, branch, rect, whole) {
  if (!branch.fn || Math.min(rect.width, rect.height) < SMALLEST_TILE) return;
  const box = session.box('', branch.fn, branch.samples);
  box.children[0].append(el('small', '', ` ${branch.seen}`));
  Object.assign(box.style, {left: percent(rect.x / whole.width), top: `${rect.y}px`,
    width: percent(rect.width / whole.width), height: `${rect.height}px`});
  map.append(box);
  const inner = {x: rect.x + MAP_BORDER, y: rect.y + MAP_TITLE,
    width: rect.width - 2 * MAP_BORDER, height: rect.height - MAP_TITLE - MAP_BORDER};
  const children = branch.children();
  // The last share is the function's own code, and stays bare.
  const weights = [...children.map(child => child.samples.length), branch.ending().length];
  const rects = tile(weights.filter(weight => weight > 0), inner);
  children.forEach((child, i) => drawTile(session, map, child, rects[i], whole));
}

/** @param {Session} session @param {Fn} fn */
function treeMapView(session, fn) {
  /** @type {Walk} */
  const walk = (stack, depth) => stack.path[stack.path.indexOf(fn) + 1 + depth];
  const root = new Branch(samplesInside(session.samples, fn), walk, undefined, fn);
  const {clientWidth, clientHeight} = byId('view');
  const whole = {x: 0, y: 0, width: clientWidth, height: Math.max(clientHeight - 130, 360)};
  const map = el('div', 'map');
  map.style.height = `${whole.height}px`;
  drawTile(session, map, root, whole, whole);
  return el('div', '', functionPicker(session, fn), withArrowKeys(map),
    hint('Each box holds what it calls, by share of samples. Numbers are pauses.'));
}
