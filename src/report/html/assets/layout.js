// Places a graph's boxes and labels with dagre, and draws edges along the ways that it leaves free.

/**
 * Positions are of the centre.
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Extent
 * @typedef {{from: number, to: number, weight: number, width: number, height: number}} Link
 *   The size is its label's.
 */

const LAYOUT_SPACING = {nodesep: 16, edgesep: 8, ranksep: 44, marginx: 8, marginy: 8};
const ARROW_LENGTH = 7;

/** The build may have had none. */
const layoutLibrary = Reflect.get(window, 'dagre');

/**
 * dagre sets boxes and labels in rows, and keeps a place in each row for the edges that pass it. So
 * an edge that goes straight through the rows, and sideways only between them, crosses nothing.
 * @param {Point[]} points its two ends, and its place in each row between
 * @param {Point[]} centres of those rows @param {(y: number) => number} halfRow
 */
function pathThrough(points, centres, halfRow) {
  const down = Math.sign(lastOf(centres).y - centres[0].y);
  const steps = points.slice(1).map(({x}, i) => {
    const leaves = centres[i].y + down * halfRow(centres[i].y), fromX = points[i].x;
    const arrives = centres[i + 1].y - down * (halfRow(centres[i + 1].y) +
      (i + 2 === points.length ? ARROW_LENGTH : 0));
    const middle = (leaves + arrives) / 2;
    return `V${leaves}C${fromX} ${middle} ${x} ${middle} ${x} ${arrives}`;
  });
  const tip = lastOf(points), base = tip.y - down * ARROW_LENGTH;
  return {line: `M${points[0].x} ${points[0].y}${steps.join('')}V${base}`,
    arrow: `M${tip.x - 4} ${base}h8L${tip.x} ${tip.y}z`};
}

/**
 * Spreads the ends of edges along the top and bottom of each box, in the order in which they come.
 * @param {{box: Extent, end: Point, next: Point}[]} ends
 */
function spreadEnds(ends) {
  /** @type {Map<string, typeof ends>} */
  const sides = new Map();
  for (const each of ends) {
    each.end.y = each.box.y + Math.sign(each.next.y - each.box.y) * each.box.height / 2;
    entryOf(sides, `${each.box.x} ${each.end.y}`, () => []).push(each);
  }
  for (const side of sides.values()) {
    side.sort((a, b) => a.next.x - b.next.x).forEach(({box, end}, i) => {
      end.x = box.x + box.width * ((i + 1) / (side.length + 1) - 0.5);
    });
  }
}

/** @param {{width: number, height: number}[]} sizes @param {Link[]} links */
function layOut(sizes, links) {
  const graph = new layoutLibrary.graphlib.Graph({multigraph: true}).setGraph({...LAYOUT_SPACING});
  sizes.forEach((size, i) => graph.setNode(String(i), {...size}));
  links.forEach(({from, to, ...label}, i) =>
    graph.setEdge(String(from), String(to), {...label, labelpos: 'c'}, String(i)));
  layoutLibrary.layout(graph);
  /** @type {Extent[]} */
  const boxes = sizes.map((_, i) => graph.node(String(i)));
  /** @type {(Extent & {points: Point[]})[]} */
  const labels = links.map(({from, to}, i) => graph.edge(String(from), String(to), String(i)));
  /** @type {Map<number, number>} */
  const rows = new Map();
  for (const {y, height} of [...boxes, ...labels]) rows.set(y, Math.max(rows.get(y) || 0, height));
  spreadEnds(labels.flatMap(({points}, i) => [
    {box: boxes[links[i].from], end: points[0], next: points[1]},
    {box: boxes[links[i].to], end: lastOf(points), next: points[points.length - 2]}]));
  const edges = labels.map((label, i) => ({label, ...pathThrough(label.points,
    [boxes[links[i].from], ...label.points.slice(1, -1), boxes[links[i].to]],
    y => (rows.get(y) || 0) / 2)}));
  /** @type {{width: number, height: number}} */
  const {width, height} = graph.graph();
  return {boxes, edges, width, height};
}
