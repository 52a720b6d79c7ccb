// Draws a pipeline as a graph: steps in layers, what each waits for, and fix rounds as loops at the sides.
// Positions are computed `along` the pipeline and `across` it, so one layout serves both directions.
import { h, svg } from "./dom.js";

/**
 * @typedef {object} GraphStep
 * @property {string} id
 * @property {string[]} after The steps that this step waits for. Unknown ids and cycles are ignored.
 * @property {Element} content What the step's box shows.
 * @property {boolean} [done] Colours the edges that leave the step.
 * @property {{to: string, label?: string, taken?: boolean} | null} [loop] The step that a failure goes back to.
 */

/**
 * A step's box, or a thin placeholder that keeps a layer clear for an edge that passes through.
 * @typedef {{step: GraphStep, passing: boolean, layer: number, from: Slot[], across: number}} Slot
 */

const NARROW = 640;
const PASSING = 10;
/** How far a label reaches beyond its loop. */
const LABEL = 8;

/**
 * Returns each step's layer, which is one more than the last layer of the steps that it waits for.
 * @param {Map<string, GraphStep>} steps
 */
function layerNumbers(steps) {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  /** @type {(step: GraphStep) => number} */
  const number = (step) => {
    if (!numbers.has(step.id)) {
      numbers.set(step.id, -1);
      const before = step.after.flatMap((id) => steps.get(id) ?? []).map(number);
      numbers.set(step.id, Math.max(-1, ...before) + 1);
    }
    return numbers.get(step.id) ?? 0;
  };
  steps.forEach(number);
  return numbers;
}

/** @param {GraphStep[]} steps */
function intoLayers(steps) {
  const numbers = layerNumbers(new Map(steps.map((step) => [step.id, step])));
  /** @type {Slot[][]} */
  const layers = [];
  /** @type {(step: GraphStep, layer: number, from?: Slot) => Slot} */
  const add = (step, layer, from) => {
    const slot = { step, passing: !!from, layer, from: from ? [from] : [], across: 0 };
    (layers[layer] ??= []).push(slot);
    return slot;
  };
  // A step's box is followed by the placeholders that its long edges share.
  const trails = new Map(steps.map((step) => [step.id, [add(step, numbers.get(step.id) ?? 0)]]));
  for (const [box] of trails.values()) {
    for (const id of box.step.after) {
      const trail = trails.get(id);
      if (!trail || trail[0].layer >= box.layer) continue;
      const [{ step, layer }] = trail;
      while (layer + trail.length < box.layer)
        trail.push(add(step, layer + trail.length, trail.at(-1)));
      box.from.push(trail[box.layer - layer - 1]);
    }
  }
  return { layers, boxes: new Map([...trails].map(([id, [box]]) => [id, box])) };
}

/**
 * Orders each layer by where its edges come from, and centres it on 0. Returns the largest extent.
 * @param {Slot[][]} layers
 * @param {number} thickness
 * @param {number} gap
 */
function spread(layers, thickness, gap) {
  /** @type {(slot: Slot) => number} */
  const pull = ({ from }) => from.reduce((sum, slot) => sum + slot.across, 0) / (from.length || 1);
  const extents = layers.map((layer) => {
    let extent = -gap;
    for (const slot of layer.sort((a, b) => pull(a) - pull(b))) {
      const size = slot.passing ? PASSING : thickness;
      slot.across = extent + gap + size / 2;
      extent += gap + size;
    }
    layer.forEach((slot) => (slot.across -= extent / 2));
    return extent;
  });
  return Math.max(0, ...extents);
}

/**
 * Gives each loop a side and a lane. Loops share a lane if they end together or never meet.
 * @param {Map<string, Slot>} boxes
 */
function routeLoops(boxes) {
  /** @type {{from: Slot, to: Slot, side: number, lane: number}[]} */
  const loops = [];
  for (const from of [...boxes.values()].sort((a, b) => a.layer - b.layer)) {
    const to = boxes.get(from.step.loop?.to ?? "");
    if (!to || to.layer >= from.layer) continue;
    const side = (from.across || to.across) < 0 ? -1 : 1;
    const met = loops.filter(
      (loop) => loop.side === side && loop.to !== to && loop.from.layer >= to.layer,
    );
    let lane = 1;
    while (met.some((loop) => loop.lane === lane)) lane += 1;
    loops.push({ from, to, side, lane });
  }
  return loops;
}

/**
 * Returns the graph as an element of a fixed size, for a parent that scrolls. The graph runs
 * downwards if `room` is narrow, and otherwise to the right.
 * @param {GraphStep[]} steps
 * @param {number} room The available width, in pixels.
 * @param {number} [height] The height of a box.
 */
export function drawGraph(steps, room, height = 68) {
  const down = room < NARROW;
  const { layers, boxes } = intoLayers(steps);
  const abreast = Math.max(
    1,
    ...layers.map((layer) => layer.filter((slot) => !slot.passing).length),
  );
  const [gap, spacing, laneWidth] = down ? [8, 26, 16] : [14, 30, 24];
  const share = down
    ? (room - 2 * (laneWidth + LABEL) + gap) / abreast - gap
    : (room + spacing) / layers.length - spacing;
  const width = Math.floor(Math.min(Math.max(share, down ? 116 : 136), 220));
  const [length, thickness] = down ? [height, width] : [width, height];
  const half = spread(layers, thickness, gap) / 2;
  const loops = routeLoops(boxes);
  const [before, beyond] = [-1, 1].map((side) => {
    const lanes = loops
      .filter((loop) => loop.side === side)
      .map((loop) => loop.lane * laneWidth + LABEL);
    return half + Math.max(0, ...lanes);
  });

  /** @type {(along: number, across: number) => number[]} */
  const at = (along, across) => (down ? [across + before, along] : [along, across + before]);
  /** @type {(slot: Slot) => number} */
  const start = (slot) => slot.layer * (length + spacing);

  const edges = layers.flat().flatMap((slot) =>
    slot.from.map((from) => {
      const [leave, bend] = [start(slot) - spacing, start(slot) - spacing / 2];
      const curve = `${at(bend, from.across)} ${at(bend, slot.across)} ${at(start(slot), slot.across)}`;
      const onwards = slot.passing ? `L${at(start(slot) + length, slot.across)}` : "";
      const d = `M${at(leave, from.across)}C${curve}${onwards}`;
      return svg("path", { class: `graph-edge${from.step.done ? " done" : ""}`, d });
    }),
  );

  // A loop that was taken is drawn last, on top of the loops that share its lane.
  loops.sort((a, b) => Number(!!a.from.step.loop?.taken) - Number(!!b.from.step.loop?.taken));
  const arcs = loops.map(({ from, to, side, lane }) => {
    const [out, back] = [start(from) + length / 2, start(to) + length / 2];
    const [rim, tip] = [side * (half + lane * laneWidth), to.across + side * (thickness / 2 + 3)];
    const turn = rim - side * 10;
    const d =
      `M${at(out, from.across + (side * thickness) / 2)}L${at(out, turn)}Q${at(out, rim)} ${at(out - 10, rim)}` +
      `L${at(back + 10, rim)}Q${at(back, rim)} ${at(back, turn)}L${at(back, tip)}`;
    const arrow = `M${at(back - 4, tip + side * 5)}L${at(back, tip)}L${at(back + 4, tip + side * 5)}`;
    const [x, y] = at(out - (length + spacing) / 2, rim);
    const transform = down && `rotate(${side * 90} ${x} ${y})`;
    const label = svg("text", { x, y, transform }, from.step.loop?.label);
    const kind = `graph-loop${from.step.loop?.taken ? " taken" : ""}`;
    return svg("g", { class: kind }, svg("path", { d }), svg("path", { d: arrow }), label);
  });

  const placed = [...boxes.values()].map((box) => {
    const [left, top] = at(start(box), box.across - thickness / 2);
    const style = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    return h("div", { class: "graph-box", "data-key": box.step.id, style }, box.step.content);
  });
  const [right, bottom] = at(Math.max(0, layers.length * (length + spacing) - spacing), beyond);
  const lines = svg("svg", { width: right, height: bottom, "aria-hidden": "true" }, edges, arcs);
  return h("div", { class: "graph", style: `width:${right}px;height:${bottom}px` }, lines, placed);
}
