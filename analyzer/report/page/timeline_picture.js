// Draws the timeline: groups in summary, threads wait by wait, and who woke whom.

/** @typedef {{x: number, width: number, shares: number[]}} Slice The four states, and the path. */

const PATH = 4;
const MOST_ARROWS = 250;
const HEAD = {height: 50, marks: 12, ticks: 31, stalls: 35, detail: 45};

/**
 * The states are stacked from the bottom, and the critical path hangs beneath.
 * @param {Slice[]} slices
 * @param {Line} line
 */
function sliceShapes(slices, {y, height}) {
  const outlines = [...STATES, 'on-path'].map(look => ({look, d: ''}));
  const pathHeight = height < LINE.group ? 3 : LINE.path;
  for (const {x, width, shares} of slices) {
    let top = y + height;
    shares.forEach((share, state) => {
      const tall = state === PATH ? Math.min(share, 1) * pathHeight : share * height;
      top = state === PATH ? y + height + 1 : top - tall;
      if (tall >= 0.05)
        outlines[state].d +=
          `M${x.toFixed(2)} ${top.toFixed(1)}h${width.toFixed(2)}v${tall.toFixed(1)}` +
          `H${x.toFixed(2)}z`;
    });
  }
  return outlines.map(({look, d}) => d && shape('path', {class: look, d}));
}

/**
 * @param {TimelineLayout} layout
 * @param {Row} row
 * @param {Period} period
 */
function summarySlices(layout, row, period) {
  const {from, column} = layout.timeline.chart, slices = [];
  for (let i = Math.floor((period.from - from) / column); from + i * column < period.to; i++) {
    const part = clipped({from: from + i * column, to: from + (i + 1) * column}, period);
    slices.push({x: layout.x(part.from), width: layout.x(part.to) - layout.x(part.from),
      shares: (row.columns[i] || []).map(share => share / 1000)});
  }
  return slices;
}

/**
 * Each pixel has its share of each state, so waits that are narrower than one still add up.
 * @param {TimelineLayout} layout
 * @param {Lane[]} lanes
 * @param {Period} period
 */
function pixelShares(layout, lanes, period) {
  const first = Math.floor(layout.x(period.from)), count = Math.ceil(layout.x(period.to)) - first;
  const shares = [...STATES, PATH].map(() => new Float32Array(count));
  /** @type {(segment: Period, state: number) => void} */
  const add = (segment, state) => {
    const part = clipped(segment, period), start = layout.x(part.from), end = layout.x(part.to);
    for (let x = Math.floor(start); x < end; x++)
      shares[state][x - first] += Math.min(end, x + 1) - Math.max(start, x);
  };
  for (const lane of lanes) {
    within(lane.segments, period).forEach(segment => add(segment, segment.state));
    within(lane.path, period).forEach(stay => add(stay, PATH));
  }
  return shares;
}

/**
 * Of several lanes, the line is full where most of them live.
 * @param {TimelineLayout} layout
 * @param {Lane[]} lanes
 * @param {Period} period
 */
function laneSlices(layout, lanes, period) {
  const pixels = pixelShares(layout, lanes, period), first = Math.floor(layout.x(period.from));
  const most = pixels[0].reduce((sofar, _, i) =>
    Math.max(sofar, pixels[0][i] + pixels[1][i] + pixels[2][i] + pixels[3][i]), 1);
  /** @type {Slice[]} */
  const slices = [];
  for (let i = 0; i < pixels[0].length; i++) {
    if (i && pixels.every(shares => shares[i] === shares[i - 1]))
      slices[slices.length - 1].width++;
    else
      slices.push({x: first + i, width: 1,
        shares: pixels.map((shares, state) => shares[i] / (state === PATH ? 1 : most))});
  }
  return slices;
}

/**
 * The waits that are wide enough get an outline, and then their words.
 * @param {TimelineLayout} layout
 * @param {Line} line
 * @param {Period} period
 */
function waitShapes(layout, {lane, y, height}, period) {
  const outlines = [], labels = [];
  for (const wait of within(lane ? lane.segments : [], period)) {
    const x = layout.x(clipped(wait, period).from), width = layout.x(clipped(wait, period).to) - x;
    if (wait.kind && width >= 6)
      outlines.push(`M${x.toFixed(1)} ${y}h${width.toFixed(1)}v${height}H${x.toFixed(1)}z`);
    if (wait.kind && width >= 48)
      labels.push(shape('text', {x: x + 4, y: y + height / 2 + 4}, cutToWidth(
        `${wait.isCut ? '\u2265' : ''}${showTime(lengthOf(wait))} ` +
        layout.timeline.report.text(wait.kind.words), width - 4)));
  }
  return [outlines.length > 0 && shape('path', {class: 'wait', d: outlines.join('')}), ...labels];
}

/**
 * @param {TimelineLayout} layout
 * @param {Line} line
 */
function lineShapes(layout, line) {
  const {lane, sumsUp} = line, {chart, lanesOf} = layout.timeline;
  const hasLanes = layout.fine.length > 0 && lanesOf[line.row].length > 0;
  const summary = !sumsUp ? [] : (hasLanes ? layout.coarse : [layout.view])
    .flatMap(period => summarySlices(layout, chart.rows[line.row], period));
  const waits = layout.fine.flatMap(part => laneSlices(layout, lane ? [lane] : line.hidden, part));
  const x = sumsUp || layout.isNarrow ? 8 : 18;
  const y = layout.isNarrow ? line.y - 4 : line.y + line.height / 2 + 4;
  return shape('g', {class: sumsUp ? 'group' : 'thread'},
    shape('text', {class: 'name', x, y},
      cutToWidth(line.name, (layout.isNarrow ? layout.right : layout.left) - x - 6)),
    shape('g', {class: layout.fine.length ? 'faded' : ''}, ...sliceShapes(summary, line)),
    ...sliceShapes(waits, line),
    ...layout.fine.flatMap(period => waitShapes(layout, line, period)));
}

/**
 * From the waker to the end of the wait. Null if the waker has no line.
 * @param {TimelineLayout} layout
 * @param {Line} line
 * @param {Segment} wait
 */
function arrowOf(layout, line, wait) {
  const waker = layout.lines.find(({lane}) => lane && lane.actor === wait.waker);
  if (!waker || waker === line || wait.to > layout.view.to)
    return null;
  const y1 = waker.y + waker.height / 2, y2 = line.y + (y1 > line.y ? line.height : 0);
  // Only a message takes time on its way, and it may have been sent before the view.
  const start = Math.max(wait.sent, layout.view.from);
  const passed = (start - wait.sent) / (wait.to - wait.sent || 1);
  return shape('line', {class: 'arrow', x1: layout.x(start), y1: y1 + passed * (y2 - y1),
    x2: layout.x(wait.to), y2});
}

/**
 * Null if they would be too many to tell apart.
 * @param {TimelineLayout} layout
 */
function arrowsOf(layout) {
  const waits = layout.lines.flatMap(line => layout.fine
    .flatMap(period => within(line.lane ? line.lane.segments : [], period))
    .filter(wait => layout.timeline.laneOfActor.has(wait.waker)).map(wait => ({line, wait})));
  return waits.length > MOST_ARROWS * layout.width / 1200 ? null
    : waits.map(({line, wait}) => arrowOf(layout, line, wait));
}

/**
 * @param {TimelineLayout} layout
 * @param {Cursor} cursor
 */
function cursorShapes(layout, cursor) {
  const line = layout.lineOf(cursor), segment = layout.timeline.segmentAt(cursor);
  const {from, to} = clipped(segment || layout.timeline.columnAt(cursor.ns), layout.view);
  const arrow = segment && from < to && arrowOf(layout, line, segment);
  return [
    from < to && shape('rect', {class: 'cursor', x: layout.x(from), y: line.y - 1,
      width: Math.max(layout.x(to) - layout.x(from), 1), height: line.height + 2}),
    arrow && fill(arrow, {class: 'arrow chosen'})];
}

/**
 * @param {TimelineLayout} layout
 * @param {Period} period
 * @param {Attributes} attributes
 */
function periodShape(layout, period, attributes) {
  const {from, to} = clipped(period, layout.view);
  return from < to && shape('rect',
    {x: layout.x(from), width: Math.max(layout.x(to) - layout.x(from), 1.5), ...attributes});
}

/** @param {TimelineLayout} layout */
function timelineHead(layout) {
  const {chart} = layout.timeline;
  const ticks = roundInstants(layout.view, (layout.right - layout.left) / 110)
    .filter(({ns, label}) => layout.x(ns) + 7 * label.length < layout.right)
    .map(({ns, label}) =>
      shape('text', {class: 'tick', x: layout.x(ns) - 1, y: HEAD.ticks}, `|${label}`));
  const phases = chart.phases.map(phase => {
    const {from, to} = clipped(phase, layout.view);
    return from < to && shape('text', {class: 'title', x: layout.x(from) + 4, y: HEAD.marks + 2},
      cutToWidth(`Phase ${phase.number}`, layout.x(to) - layout.x(from)));
  });
  return shape('svg', {class: 'head', width: layout.width, height: HEAD.height},
    ...ticks, ...phases,
    ...chart.stalls.map(stall =>
      periodShape(layout, stall, {class: 'stall', y: HEAD.stalls, height: 8})),
    ...chart.detail.stretches.map(stretch =>
      periodShape(layout, stretch, {class: 'detailed', y: HEAD.detail, height: 3})));
}

/**
 * @param {TimelineLayout} layout
 * @param {Child[]} arrows
 */
function timelineBody(layout, arrows) {
  const {chart, cursor, report} = layout.timeline, {view, height} = layout;
  const request = chosenRequest(report);
  const changes = chart.phases
    .filter(({from, number}) => number > 1 && view.from <= from && from < view.to)
    .map(({from}) =>
      shape('line', {class: 'phase', x1: layout.x(from), x2: layout.x(from), y2: height}));
  const summarised = !layout.fine.length ? [] : layout.coarse.map(period =>
    periodShape(layout, period, {class: 'summarised', height}));
  return shape('svg', {class: 'body', width: layout.width, height}, ...summarised,
    request ? periodShape(layout, periodOf(request), {class: 'request', height}) : null,
    ...layout.lines.map(line => lineShapes(layout, line)), ...changes, ...arrows,
    ...(cursor ? cursorShapes(layout, cursor) : []));
}

/** @param {Chart} chart */
function showLegend(chart) {
  /** @type {(look: string, height: number, name: string) => HTMLElement} */
  const key = (look, height, name) => element('span', {class: 'key'},
    shape('svg', {width: 24, height}, shape('rect', {class: look, width: 24, height})), name);
  const names = ['running, or busy', 'waiting for a CPU', 'blocked, or idle', 'unknown'];
  fill(byId('legend'), {}, ...names.map((name, state) => key(STATES[state], 14, name)),
    key('on-path', 5, 'critical path'), chart.stalls.length > 0 && key('stall', 8, 'stall'),
    key('detailed', 3, 'the page has every wait here'));
}
