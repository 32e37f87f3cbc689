// A layered drawing of the most seen functions and the calls between them.

/**
 * @typedef {{fn: Fn, samples: Sample[], seen: number, layer: number, x: number, y: number}} Vertex
 * @typedef {{from: Vertex, to: Vertex, seen: number, direct: boolean}} Edge
 */

const GRAPH_VERTICES = 24, VERTEX_WIDTH = 176, VERTEX_HEIGHT = 42;
const GRAPH_COLUMN = 200, GRAPH_ROW = 84, GRAPH_MARGIN = 70;

/**
 * Calls through functions that are left out become indirect edges.
 * @param {Sample[]} samples @param {Vertex[]} vertices @returns {Edge[]} most seen first
 */
function edgesBetween(samples, vertices) {
  const numbers = new Map(vertices.map((vertex, i) => [vertex.fn, i]));
  const direct = new Set();
  const groups = groupSamples(samples, ({path}) => {
    const keys = [];
    let from = -1;
    for (let i = 0; i < path.length; i++) {
      const to = numbers.get(path[i]);
      if (to === undefined) continue;
      const key = from * vertices.length + to;
      if (from >= 0 && from !== to) keys.push(key);
      if (numbers.has(path[i - 1])) direct.add(key);
      from = to;
    }
    return keys;
  });
  return groups.map(({key, seen}) => ({
    from: vertices[Math.floor(key / vertices.length)], to: vertices[key % vertices.length],
    seen, direct: direct.has(key),
  }));
}

/**
 * Puts callees below their callers. Of a cycle, the least seen edge points back up.
 * @param {Vertex[]} vertices @param {Edge[]} edges
 */
function assignLayers(vertices, edges) {
  const reaches = new Map(vertices.map(vertex => [vertex, new Set([vertex])]));
  const downward = edges.filter(({from, to}) => {
    const beyond = [...reaches.get(to) || []];
    if (beyond.includes(from)) return false;
    for (const set of reaches.values()) if (set.has(from)) beyond.forEach(each => set.add(each));
    return true;
  });
  for (let round = 0; round < vertices.length; round++) {
    for (const {from, to} of downward) to.layer = Math.max(to.layer, from.layer + 1);
  }
}

/**
 * Orders each layer by where its callers stand.
 * @param {Vertex[]} vertices @param {Edge[]} edges
 */
function placeVertices(vertices, edges) {
  const layers = vertices.map((_, layer) => vertices.filter(vertex => vertex.layer === layer))
    .filter(layer => layer.length > 0);
  const width = Math.max(...layers.map(layer => layer.length)) * GRAPH_COLUMN + 2 * GRAPH_MARGIN;
  const pull = (/** @type {Vertex} */ vertex) => {
    const above = edges.filter(edge => edge.to === vertex && edge.from.layer < vertex.layer);
    return above.reduce((sum, edge) => sum + edge.from.x, 0) / (above.length || 1);
  };
  layers.forEach((layer, row) => layer.sort((a, b) => pull(a) - pull(b)).forEach((vertex, i) => {
    vertex.x = width / 2 + (i - (layer.length - 1) / 2) * GRAPH_COLUMN;
    vertex.y = row * GRAPH_ROW;
  }));
  return {width, height: (layers.length - 1) * GRAPH_ROW + VERTEX_HEIGHT};
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function svg(tag, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/**
 * An edge that passes a layer, or points up, leaves by the side and bows outward.
 * @param {Edge} edge @param {number} of @param {number} middle
 */
function drawEdge({from, to, seen, direct}, of, middle) {
  const adjacent = to.layer === from.layer + 1;
  const side = (Math.sign(from.x + to.x - 2 * middle) || 1) * (to.layer > from.layer ? 1 : -1);
  const shift = adjacent ? 0 : side * VERTEX_WIDTH / 2;
  const bow = adjacent ? 0 : side * Math.min(GRAPH_MARGIN, 14 * Math.abs(to.layer - from.layer) + 10);
  const x1 = from.x + shift, y1 = from.y + VERTEX_HEIGHT * (adjacent ? 1 : 0.7);
  const x2 = to.x + shift + (adjacent ? 0 : side * 6), y2 = to.y + (adjacent ? -6 : 12);
  const midY = (y1 + y2) / 2;
  const bends = adjacent ? `${x1} ${midY} ${x2} ${midY}` : `${x1 + bow} ${y1} ${x2 + bow} ${y2}`;
  return [
    svg('path', {d: `M${x1} ${y1}C${bends} ${x2} ${y2}`, class: direct ? 'edge' : 'edge indirect',
      'stroke-width': 1 + 3 * seen / of}),
    svg('path', {d: adjacent ? `M${x2 - 5} ${y2 - 1}h10l-5 7z` : `M${x2} ${y2 - 5}v10l${-7 * side} -5z`,
      class: 'arrow'}),
    svg('text', {x: (x1 + x2) / 2 + (adjacent ? 18 : bow * 0.75), y: midY + 4}, String(seen)),
  ];
}

/** @param {Session} session */
function graphView(session) {
  // A function that only passes its pauses on says less than one where they end or part.
  const leaves = new Map(groupSamples(session.samples, stack => stack.path.slice(-1))
    .map(group => [group.key, group.seen]));
  const interest = (/** @type {Vertex} */ vertex) =>
    vertex.seen * (vertex.fn.mine || vertex.fn.isImport ? 4 : 1) + 4 * (leaves.get(vertex.fn) || 0);
  const all = groupSamples(session.samples, stack => stack.path)
    .map(({key, samples, seen}) => ({fn: key, samples, seen, layer: 0, x: 0, y: 0}));
  const pastStartUp = new Set(groupSamples(session.samples,
    ({path}) => path.slice(Math.max(path.findIndex(fn => fn.mine), 0))).map(group => group.key));
  const vertices = all.filter(vertex => pastStartUp.has(vertex.fn))
    .sort((a, b) => interest(b) - interest(a)).slice(0, GRAPH_VERTICES);
  const edges = edgesBetween(session.samples, vertices).slice(0, 2 * GRAPH_VERTICES);
  assignLayers(vertices, edges);
  const size = placeVertices(vertices, edges);
  const lines = svg('svg', size);
  lines.append(...edges.flatMap(edge => drawEdge(edge, session.run.usable, size.width / 2)));
  const picture = el('div', 'graph', lines, ...vertices.map(({fn, samples, seen, x, y}) => {
    const box = session.box('', fn, samples);
    box.append(el('small', '', counted(seen, 'pause')));
    Object.assign(box.style, {left: `${x - VERTEX_WIDTH / 2}px`, top: `${y}px`,
      width: `${VERTEX_WIDTH}px`, height: `${VERTEX_HEIGHT}px`});
    return box;
  }));
  picture.style.width = `${size.width}px`;
  const frame = el('div', 'card scrolls', withArrowKeys(picture));
  requestAnimationFrame(() => { frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2; });
  return el('div', '',
    hint(`The hot part: ${vertices.length} of ${counted(all.length, 'function')}. Numbers are ` +
      'pauses. A dashed call passes through functions that are left out.'),
    frame);
}
