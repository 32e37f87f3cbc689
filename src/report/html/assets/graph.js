// The most seen functions and the calls between them.

/**
 * A vertex is a function, or several that are always seen together, each calling the next.
 * @typedef {{fns: Fn[], seen: number}} Vertex
 * @typedef {{from: number, to: number, seen: number, direct: boolean}} Edge
 */

const GRAPH_BOXES = 24, MOST_GRAPH_BOXES = 200, EDGES_PER_BOX = 3, NAMES_IN_BOX = 4;
/** Of the pauses of the least seen box. */
const FAINTEST_EDGE = 0.25;
const DIGIT_WIDTH = 7, LABEL_HEIGHT = 14;

/** @param {Session} session @returns {Vertex[]} most seen first */
function allVertices(session) {
  /** @type {Map<Fn, Fn | undefined>[]} */
  const [onlyCallee, onlyCaller] = [new Map(), new Map()];
  /** @param {Map<Fn, Fn | undefined>} only @param {Fn} fn @param {Fn | undefined} other */
  const note = (only, fn, other) => only.set(fn, !only.has(fn) || only.get(fn) === other ? other : fn);
  for (const {path} of new Set(session.samples.map(sample => sample.stack))) {
    path.forEach((fn, i) => {
      note(onlyCallee, fn, path[i + 1]);
      note(onlyCaller, fn, path[i - 1]);
    });
  }
  // A function stands for "several" in its own entries: a path never has it twice in a row.
  const heir = (/** @type {Fn} */ fn) => {
    const callee = onlyCallee.get(fn);
    return callee && callee !== fn && onlyCaller.get(callee) === fn ? callee : undefined;
  };
  const heirs = new Set(session.functions.map(heir));
  return session.byFunction().filter(({key}) => !heirs.has(key)).map(({key, seen}) => {
    const fns = [key];
    for (let next = heir(key); next; next = heir(next)) fns.push(next);
    return {fns, seen};
  });
}

/**
 * About `wanted` of them. Those that are seen equally often are all in or all out, if that can be.
 * @param {Vertex[]} all @param {number} wanted
 */
function hotPart(all, wanted) {
  if (all.length <= wanted) return all;
  const {seen} = all[wanted - 1];
  const [above, withTies] = [seen + 1, seen].map(least => all.filter(each => each.seen >= least));
  return withTies.length <= 1.25 * wanted ? withTies :
    above.length > wanted / 2 ? above : all.slice(0, wanted);
}

/**
 * A call through functions that are left out is an edge of its own, beside the direct one.
 * @param {Sample[]} samples @param {Vertex[]} vertices @returns {Edge[]} most seen first
 */
function edgesBetween(samples, vertices) {
  const numbers = new Map(vertices.flatMap(({fns}, i) => fns.map(fn => [fn, i])));
  const count = vertices.length;
  return groupSamples(samples, ({path}) => {
    const keys = [];
    let from = -1;
    for (let i = 0; i < path.length; i++) {
      const to = numbers.get(path[i]);
      if (to === undefined) continue;
      const direct = numbers.has(path[i - 1]);
      if (from >= 0 && from !== to) keys.push((from * count + to) * 2 + Number(direct));
      from = to;
    }
    return keys;
  }).map(({key, seen}) => (
    {from: Math.floor(key / 2 / count), to: (key >> 1) % count, seen, direct: key % 2 === 1}));
}

/**
 * The first into each box, and the most seen of the others.
 * @param {Edge[]} edges @param {number} count @param {number} leastSeen
 */
function strongest(edges, count, leastSeen) {
  const firsts = new Set(new Map([...edges].reverse().map(edge => [edge.to, edge])).values());
  return edges.filter((edge, i) => firsts.has(edge) || (i < count && edge.seen >= leastSeen));
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function svg(tag, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** @param {Session} session @param {Vertex} vertex */
function vertexBox(session, {fns, seen}) {
  const opened = session.address.get('opened').split('_').filter(id => id), id = String(fns[0].id);
  const isShown = (/** @type {Fn} */ fn, /** @type {number} */ i) => fns.length <= NAMES_IN_BOX ||
    opened.includes(id) || i === 0 || i === fns.length - 1 || fn.mine;
  const names = fns.flatMap((fn, i) => {
    if (isShown(fn, i)) return [session.functionLink(fn)];
    if (!isShown(fns[i - 1], i - 1)) return [];
    const count = fns.findIndex((each, at) => at > i && isShown(each, at)) - i;
    return [button('reveal', () => session.address.go({opened: [...opened, id].join('_')}),
      `⋯ ${count} more`)];
  });
  return el('div', `vertex ${fns.some(fn => fn.mine) ? 'mine' : 'library'}`, ...names,
    el('small', '', counted(seen, 'pause')));
}

/** @param {HTMLElement} picture @param {HTMLElement[]} boxes */
function measure(picture, boxes) {
  document.body.append(picture);
  const sizes = boxes.map(box => box.getBoundingClientRect())
    .map(({width, height}) => ({width: Math.ceil(width), height: Math.ceil(height)}));
  picture.remove();
  return sizes;
}

/** @param {Session} session @param {Vertex[]} vertices @param {Edge[]} edges */
function graphPicture(session, vertices, edges) {
  const boxes = vertices.map(vertex => vertexBox(session, vertex));
  const picture = el('div', 'graph', ...boxes), of = session.run.usable;
  const plan = layOut(measure(picture, boxes), edges.map(({from, to, seen}) => ({from, to,
    weight: Math.ceil(10 * seen / of), width: (String(seen).length + 1) * DIGIT_WIDTH,
    height: LABEL_HEIGHT})));
  plan.boxes.forEach(({x, y, width, height}, i) => Object.assign(boxes[i].style,
    {left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`}));
  const lines = svg('svg', {width: plan.width, height: plan.height});
  plan.edges.forEach(({line, arrow, label}, i) => {
    const {from, to, seen, direct} = edges[i];
    const group = svg('g', {class: direct ? 'call' : 'call indirect'});
    group.append(
      svg('title', {}, `${lastOf(vertices[from].fns).label} → ${vertices[to].fns[0].label}: ` +
        counted(seen, 'pause') + (direct ? '' : ', through others')),
      svg('path', {d: line, class: 'edge', 'stroke-width': 1 + 3 * seen / of}),
      svg('path', {d: arrow, class: 'arrow'}),
      svg('rect', {x: label.x - label.width / 2, y: label.y - label.height / 2, width: label.width,
        height: label.height}),
      svg('text', {x: label.x, y: label.y + 4}, String(seen)));
    lines.append(group);
  });
  picture.prepend(lines);
  picture.style.width = `${plan.width}px`;
  const frame = el('div', 'card scrolls', withArrowKeys(picture));
  requestAnimationFrame(() => { frame.scrollLeft = plan.boxes[0].x - frame.clientWidth / 2; });
  return frame;
}

/** @param {Session} session */
function graphView(session) {
  if (!layoutLibrary) {
    return el('p', 'card', 'This pausesample was built without dagre, which lays out the call graph. ' +
      'Its README says how to add that. `--format dot` gives the graph for Graphviz.');
  }
  const {address} = session, all = allVertices(session);
  const asked = Math.floor(Number(address.get('boxes'))) || 0;
  const wanted = Math.min(Math.max(asked, GRAPH_BOXES), MOST_GRAPH_BOXES);
  const vertices = hotPart(all, wanted), calls = edgesBetween(session.samples, vertices);
  const least = lastOf(vertices).seen, next = all[vertices.length];
  const edges = strongest(calls, EDGES_PER_BOX * wanted, next ? least * FAINTEST_EDGE : 0);
  const rare = calls.length - edges.length;
  const shown = vertices.reduce((sum, vertex) => sum + vertex.fns.length, 0);
  const more = button('more', () => address.go({boxes: String(2 * wanted)}), 'Show more');
  more.id = 'more-boxes';
  return el('div', '',
    el('div', 'tools', el('p', 'hint',
      `The hot part: ${shown} of ${counted(session.byFunction().length, 'function')}`,
      next && (next.seen < least ? `, all that are on ${least} or more pauses` :
        `. Those left out are on at most ${counted(least, 'pause')}`),
      rare > 0 && `. Left out too: ${counted(rare, 'rare call')}`,
      '. Numbers are pauses. Functions that are always seen together share a box, and a dashed call ' +
      'passes through functions that are left out.'),
    (next || rare > 0) &&
      (wanted < MOST_GRAPH_BOXES ? more : hint('Callers and callees has the rest.'))),
    graphPicture(session, vertices, edges));
}
