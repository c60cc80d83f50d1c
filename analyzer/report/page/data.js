// The data that whywait embeds, and quantities as people read them.
// Times are in nanoseconds, and shares are fractions.

/**
 * @typedef {{name: string, share: number}} Part
 * @typedef {{group: string, words: string, share: number, gain: ?number, rate: number,
 *   calls: boolean,
 *   each: number, object: ?string, trail: ?string, hot: Part[]}} Limit
 * @typedef {{verdict: string, summary: string, limits: Limit[], notes: string[], advice: ?string,
 *   fixes: {text: string, gain: string}[], place: ?string, chain: ?string,
 *   outlook: ?string, sampled: number, inferred: number}} Finding
 * @typedef {{title: string, summary: string, places: string[], advice: string}} SlowCause
 * @typedef {{name: ?string, latencies: ?string, note: ?string, causes: SlowCause[]}} Service
 * @typedef {{name: string, tid: number, pid: number, states: number[]}} Thread
 * @typedef {{id: number, name: string, kind: string, knot: boolean, command: ?string,
 *   size: number, threads: Thread[], busy: number, operations: number, bytes: number}} Vertex
 * @typedef {[string, string][]} Stack Functions with their places, innermost first.
 * @typedef {{call: ?string, trail: ?string, count: number, wait: number, sampled: number,
 *   waiter: Stack, waker: Stack}} Site
 * @typedef {{id: number, from: number, to: number, knot: boolean, idle: boolean, count: number,
 *   open: number, wait: number, weight: number, longest: number, histogram: number[],
 *   sites: Site[]}} Edge Bucket n of its histogram ends at 2 to the n microseconds.
 * @typedef {{svg: ?string, vertices: Vertex[], edges: Edge[], left_out: number}} Graph
 * @typedef {{name: string, kind: string, size: number, columns: number[][]}} Row
 *   A column has the four states and then the critical path, in thousandths.
 * @typedef {{number: number, from: number, to: number, summary: string}} Phase
 * @typedef {{from: number, column: number, rows: Row[], phases: Phase[]}} Chart
 * @typedef {{nodes: [number, string, number, number][], cutoff: number}} Flame
 *   A node is its parent's index, its name, its kind and its total.
 * @typedef {{cause: string, idle: boolean, count: number, longest: number, open: boolean,
 *   mean: number, total: number, wakers: Part[]}} Cause
 * @typedef {{version: string, subject: string, conditions: string, kernel: ?string,
 *   warnings: {message: string, grave: boolean}[], findings: Finding[], finding_count: number,
 *   flow_count: number, idle_threads: number, graph: Graph, chart: Chart, flames: Flame[],
 *   causes: Cause[], services: {lead: boolean, all: Service[]}}} Data
 */

/** @param {number} ns */
function showTime(ns) {
  const power = Math.min(Math.max(Math.floor(Math.log10(ns || 1) / 3), 0), 3);
  const value = ns / 1000 ** power;
  const figure = value.toFixed(power === 3 || (power && value < 10) ? 1 : 0);
  return ns ? `${figure}\u00a0${['ns', '\u00b5s', 'ms', 's'][power]}` : '0';
}

/** @param {number} count */
function showCount(count) {
  return Math.round(count).toLocaleString('en');
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${showCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} share */
function showShare(share) {
  return share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`;
}

/** @param {Part[]} parts */
function showParts(parts) {
  return parts.map(part => `${part.name} ${showShare(part.share)}`).join(', ');
}
