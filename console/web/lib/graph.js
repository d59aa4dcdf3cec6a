// Draws a directed graph of boxes, from left to right.
import { Graph, layout } from '../vendor/dagre/dagre.esm.js';
import { el, svg } from './dom.js';
import { clip } from './format.js';

/** @typedef {{id: string, title: string, lines: string[], tone: string, progress?: number, href?: string, warning?: string}} Box */
/** @typedef {{from: string, to: string, label?: string, style?: 'dashed' | 'taken'}} Arrow */

const lineHeight = 17, tipLength = 7, maxLetters = 34, leastScale = 0.75;
const ruler = document.createElement('canvas').getContext('2d');

/** @param {string} text @param {string} size As in pages.css. */
function widthOf(text, size) {
  ruler.font = `${size} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(clip(text, maxLetters)).width;
}

const linesOf = box => [...box.lines, box.warning].filter(Boolean);

function drawBox(box, { x, y, width, height }) {
  const lines = linesOf(box);
  return svg(box.href ? 'a' : 'g', { class: `node ${box.tone}`, href: box.href, transform: `translate(${x - width / 2} ${y - height / 2})` },
    svg('title', {}, [box.title, ...lines].join('\n')),
    svg('rect', { width, height, rx: 8 }),
    svg('circle', { cx: 15, cy: 18, r: 4 }),
    svg('text', { class: 'title', x: 26, y: 22 }, clip(box.title, maxLetters)),
    lines.map((line, i) => svg('text', { class: line === box.warning && 'warning', x: 11, y: 41 + i * lineHeight }, clip(line, maxLetters))),
    box.progress != null && svg('rect', { class: 'progress', x: 8, y: height - 6, height: 3, rx: 1.5, width: (width - 16) * Math.min(1, box.progress) }));
}

function drawArrow(arrow, { points, x, y }) {
  const bends = points.slice(1).map((to, i) => {
    const from = points[i], middle = (from.x + to.x) / 2;
    return `C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
  });
  const tip = points.at(-1), reach = tip.x < points[0].x ? -tipLength : tipLength;
  return svg('g', { class: `edge ${arrow.style ?? ''}` },
    svg('path', { d: `M${points[0].x} ${points[0].y}${bends.join('')}` }),
    svg('polygon', { points: `${tip.x + reach},${tip.y} ${tip.x},${tip.y - 4} ${tip.x},${tip.y + 4}` }),
    arrow.label && svg('text', { x, y: y - 6 }, clip(arrow.label, maxLetters)));
}

/** @param {string} label @param {Box[]} boxes @param {Arrow[]} arrows */
export function graph(label, boxes, arrows) {
  // The layout keeps nodes in plain objects, where a name such as __proto__ would go astray.
  const keys = new Map(boxes.map((box, i) => [box.id, `n${i}`]));
  const drawn = arrows.filter(arrow => keys.has(arrow.from) && keys.has(arrow.to));
  const plan = new Graph({ multigraph: true }).setGraph({ rankdir: 'LR', nodesep: 18, ranksep: 44, marginx: 6, marginy: 14 });
  for (const box of boxes) {
    const width = 24 + Math.max(15 + widthOf(box.title, '600 13px'), ...linesOf(box).map(line => widthOf(line, '12px')));
    plan.setNode(keys.get(box.id), { width, height: 36 + linesOf(box).length * lineHeight });
  }
  const ends = (arrow, i) => ({ v: keys.get(arrow.from), w: keys.get(arrow.to), name: `e${i}` });
  drawn.forEach((arrow, i) => plan.setEdge(ends(arrow, i), { width: widthOf(arrow.label ?? '', '11px'), height: 14, labelpos: 'c' }));
  layout(plan);
  const route = (arrow, i) => {
    const edge = plan.edge(ends(arrow, i)), from = plan.node(keys.get(arrow.from)), to = plan.node(keys.get(arrow.to));
    const way = from.x < to.x ? 1 : -1;
    // The line runs level beneath its label.
    const bends = edge.points.slice(1, -1).flatMap(point => point.x === edge.x ? [-way, way].map(side => ({ x: point.x + side * edge.width / 2, y: point.y })) : point);
    return { ...edge, points: [{ x: from.x + way * from.width / 2, y: from.y }, ...bends, { x: to.x - way * (to.width / 2 + tipLength), y: to.y }] };
  };
  const { width, height } = plan.graph();
  const style = { maxWidth: `${width}px`, minWidth: `${width * leastScale}px` };
  return el('div', { class: 'graph scroll', tabindex: 0, 'data-key': label },
    svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': label, style },
      drawn.map((arrow, i) => drawArrow(arrow, route(arrow, i))), boxes.map(box => drawBox(box, plan.node(keys.get(box.id))))));
}
