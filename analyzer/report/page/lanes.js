// The single waits of each thread, where the page has them.

/**
 * @typedef {Period & {state: number, kind: ?WaitKind, waker: number, sent: number,
 *   isCut: boolean}} Segment
 *   The waker is an actor, or -1. It woke the thread, or sent the message, at the time `sent`.
 *   One that is cut may have lasted longer.
 * @typedef {{number: number, actor: number, row: number, segments: Segment[],
 *   path: Segment[]}} Lane
 */

const STATES = ['running', 'runnable', 'blocked', 'unknown'];
const BLOCKED = 2;
const UNKNOWN = 3;
const ABSENT = -1;

/**
 * Each segment is its length and its kind: -1 for a gap, a state, or 4 plus the index of a kind of
 * wait. A wait then has its waker; and if a message ended it, how long before that was sent.
 * @param {number[]} numbers
 * @param {WaitKind[]} kinds
 */
function readSegments(numbers, kinds) {
  /** @type {Segment[]} */
  const segments = [];
  for (let at = 0, to = 0; at < numbers.length;) {
    const from = to;
    to += numbers[at++];
    const code = numbers[at++], kind = code >= STATES.length ? kinds[code - STATES.length] : null;
    const waker = kind ? numbers[at++] : -1, sent = kind && kind.flies ? to - numbers[at++] : to;
    if (code >= 0)
      segments.push({from, to, state: kind ? BLOCKED : code, kind, waker, sent,
        isCut: kind !== null && (kind.open_start || kind.open_end)});
  }
  return segments;
}

/**
 * Beyond the window and the gaps in the trace, nothing is known: not even who ends a wait.
 * @param {Segment[]} segments
 * @param {Period} window
 */
function markCuts(segments, window) {
  const isUnseen = (/** @type {number} */ i) => i in segments && segments[i].state === UNKNOWN;
  segments.forEach((segment, i) => {
    if (segment.to >= window.to)
      segment.waker = -1;
    if (segment.from <= window.from || segment.to >= window.to ||
        (!segment.kind && (isUnseen(i - 1) || isUnseen(i + 1))))
      segment.isCut = true;
  });
  return segments;
}

/** @param {Chart} chart */
function readLanes(chart) {
  return chart.detail.lanes.map(([actor, row, segments, path], number) => ({number, actor, row,
    segments: markCuts(readSegments(segments, chart.detail.kinds), chart),
    path: readSegments(path, [])}));
}

/**
 * The index of the first that ends after the instant.
 * @param {Period[]} periods In time order.
 * @param {number} ns
 */
function indexAfter(periods, ns) {
  let low = 0, high = periods.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (periods[middle].to > ns)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/**
 * The indexes of the first that meets the view, and of the first that is past it.
 * @param {Period[]} periods
 * @param {Period} view
 */
function rangeWithin(periods, view) {
  const last = indexAfter(periods, view.to);
  return [indexAfter(periods, view.from),
    last + Number(last < periods.length && periods[last].from < view.to)];
}

/**
 * @template {Period} T
 * @param {T[]} periods
 * @param {Period} view
 */
function within(periods, view) {
  return periods.slice(...rangeWithin(periods, view));
}

/**
 * @param {Period[]} periods
 * @param {Period} view
 */
function countWithin(periods, view) {
  const [first, end] = rangeWithin(periods, view);
  return end - first;
}

/**
 * @template {Period} T
 * @param {T[]} periods
 * @param {number} ns
 */
function periodAt(periods, ns) {
  const found = periods[indexAfter(periods, ns)];
  return found && found.from <= ns ? found : null;
}

/**
 * @param {Period} period
 * @param {Period} view
 */
function clipped(period, view) {
  return {from: Math.max(period.from, view.from), to: Math.min(period.to, view.to)};
}

/** @param {Period} period */
function lengthOf(period) {
  return period.to - period.from;
}

/** @param {Period} period */
function withMargins(period) {
  return {from: period.from - lengthOf(period) / 8, to: period.to + lengthOf(period) / 8};
}

/**
 * The parts of the view that lie between the periods.
 * @param {Period[]} periods
 * @param {Period} view
 */
function gapsWithin(periods, view) {
  const inner = within(periods, view);
  return [...inner, {from: view.to}]
    .map(({from}, i) => ({from: i ? inner[i - 1].to : view.from, to: from}))
    .filter(gap => lengthOf(gap) > 0);
}

/**
 * The time around an instant in which a device is idle, or a thread does not live.
 * @param {Lane} lane
 * @param {number} ns
 * @param {Period} stretch
 * @returns {Segment}
 */
function absenceAt(lane, ns, stretch) {
  const next = indexAfter(lane.segments, ns);
  const [before, after] = [lane.segments[next - 1], lane.segments[next]];
  const gap = {from: before ? before.to : -Infinity, to: after ? after.from : Infinity};
  return {...clipped(gap, stretch), state: ABSENT, kind: null, waker: -1, sent: ns, isCut: true};
}

/**
 * What a waker was doing when it ended a wait. A disk has finished by then, so it is its last work.
 * @param {Lane} waker
 * @param {Segment} wait
 * @returns {Segment|undefined}
 */
function wakingSegment(waker, wait) {
  return periodAt(waker.segments, wait.sent - 1) ||
    waker.segments[indexAfter(waker.segments, wait.sent) - 1];
}
