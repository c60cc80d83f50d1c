// The data that whywait embeds. Times are in nanoseconds, and shares are fractions.

/**
 * @typedef {number} TextIndex Into the tables; or NOT_KNOWN, or NO_ROOM.
 * @typedef {number} StackIndex Likewise.
 * @typedef {{texts: string[], stacks: TextIndex[][]}} Tables
 *   A stack is a function, its place, and so on, innermost first.
 * @typedef {[TextIndex, number]} Actor Its name, and its thread's id or -1.
 * @typedef {{from: number, to: number}} Period
 * @typedef {{name: string, share: number}} Part
 *
 * @typedef {{group: string, words: string, share: number, gain: ?number, rate: number,
 *   calls: boolean, each: number, object: ?string, trail: ?string, hot: Part[],
 *   stack: StackIndex}} Limit
 * @typedef {{name: string, size: number, running: number, runnable: number}} Group
 * @typedef {{group: string, waiting: number, size: number, call: ?string, stack: StackIndex}} Queue
 * @typedef {Period & {thread: ?Actor, tasks: ?string, earlier: boolean, moving: boolean,
 *   cycle: boolean, words: TextIndex, trail: TextIndex, stack: StackIndex}} Stuck
 * @typedef {{events: number, switches: number, wakeups: number, lost: number,
 *   observed: number}} Trace
 * @typedef {Period & {limits: Limit[], groups: Group[], queue: ?Queue, peer: ?string,
 *   stop: {threads: Stuck[], count: number}, caller: StackIndex, tasks: StackIndex,
 *   serving: StackIndex, trace: Trace, sampled: number, inferred: number}} Evidence
 * @typedef {{text: string, gain: string}} Fix
 * @typedef {{verdict: string, summary: string, places: string[], doubts: string[],
 *   notes: string[], advice: ?string, outlook: ?string, fixes: Fix[], phased: boolean,
 *   chain: ?string, evidence: Evidence}} Finding
 *
 * @typedef {{title: string, summary: string, places: string[], advice: string,
 *   waiting: StackIndex, holder: StackIndex}} SlowCause
 * @typedef {{least: number, most: number, bars: number[], from: number, column: number,
 *   columns: number[][], p50: number, p99: number}} Plot
 *   The bars divide least to most by equal factors. A column is a count, p50, p99 and maximum.
 * @typedef {{name: ?string, latencies: ?string, note: ?string, causes: SlowCause[], plot: ?Plot,
 *   slow: number}} Service One without a name has the stalls that no requests show.
 * @typedef {[TextIndex, number, TextIndex, string, boolean, number, TextIndex,
 *   [TextIndex, StackIndex][], number[]]} PackedLeg See readLeg.
 * @typedef {{service: number, from: number, time: number, unread: number, id: ?string,
 *   slow: boolean, cause: number, legs: PackedLeg[]}} SlowRequest
 *
 * @typedef {{name: string, tid: number, pid: number, states: number[]}} Thread
 * @typedef {{id: number, name: string, kind: string, knot: boolean, command: ?string,
 *   size: number, threads: Thread[], busy: number, operations: number, bytes: number}} Vertex
 * @typedef {{call: ?string, trail: ?string, count: number, wait: number, sampled: number,
 *   waiter: StackIndex, waker: StackIndex}} Site
 * @typedef {{id: number, from: number, to: number, knot: boolean, idle: boolean, count: number,
 *   open: number, wait: number, weight: number, longest: number, histogram: number[],
 *   sites: Site[]}} Edge Bucket n of its histogram ends at 2 to the n microseconds.
 * @typedef {{svg: ?string, vertices: Vertex[], edges: Edge[], left_out: number}} Graph
 *
 * @typedef {{name: string, kind: string, size: number, columns: number[][]}} Row
 *   A column has the four states and then the critical path, in thousandths.
 * @typedef {{words: TextIndex, stack: StackIndex, inferred: boolean, open_start: boolean,
 *   open_end: boolean, flies: boolean}} WaitKind One that flies ends by another host's message.
 * @typedef {{stretches: Period[], lanes: [number, number, number[], number[]][],
 *   left_out: number, actors: Actor[], kinds: WaitKind[]}} Detail
 *   A lane is its actor, its row, its segments and its times on the path; lanes.js reads those.
 * @typedef {Period & {column: number, rows: Row[], detail: Detail,
 *   phases: (Period & {number: number, summary: string})[], stalls: (Period & {words: number})[],
 *   landmarks: (Period & {name: string})[]}} Chart
 *
 * @typedef {{nodes: [number, TextIndex, number, number][], cutoff: number}} Flame
 *   A node is its parent's index, its name, its kind and its total.
 * @typedef {{cause: string, idle: boolean, count: number, longest: number, open: boolean,
 *   mean: number, total: number, wakers: Part[]}} Cause
 * @typedef {{version: string, subject: string, conditions: string, throughput: ?string,
 *   kernel: ?string, clocks: ?string, warnings: {message: string, grave: boolean}[],
 *   findings: Finding[], finding_count: number, flow_count: number, idle_threads: number,
 *   services: {lead: boolean, all: Service[], more: number}, requests: SlowRequest[],
 *   graph: Graph, chart: Chart, flames: Flame[], causes: Cause[], tables: Tables}} Data
 */

const NOT_KNOWN = -1;
const NO_ROOM = -2;

/** What every part of the page is given. */
class Report {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.address = new Address();
  }

  /** @param {TextIndex} index */
  text(index) {
    return index === NO_ROOM ? '(no room for its name)' : this.data.tables.texts[index] || '';
  }

  /** @param {Actor} actor */
  nameOf([name, tid]) {
    return tid < 0 ? this.text(name) : `${this.text(name)} [${tid}]`;
  }

  /**
   * @param {string} title
   * @param {StackIndex} index
   */
  stack(title, index) {
    const numbers = this.data.tables.stacks[index] || [], frames = [];
    for (let i = 0; i < numbers.length; i += 2)
      frames.push(element('li', {}, this.text(numbers[i]),
        element('span', {}, this.text(numbers[i + 1]))));
    const excuse = index === NO_ROOM ? 'The page had no room for this stack.'
      : 'No stack was sampled.';
    return element('div', {}, element('h4', {}, title),
      frames.length ? element('ol', {class: 'stack'}, ...frames) : aside(excuse));
  }

  /**
   * Side by side, those that are known.
   * @param {[string, StackIndex][]} titled
   */
  stacks(...titled) {
    const known = titled.filter(([, index]) => index !== NOT_KNOWN);
    return known.length > 0 &&
      element('div', {class: 'sides'}, ...known.map(([title, index]) => this.stack(title, index)));
  }
}
