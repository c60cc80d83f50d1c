// Groups and devices by state over time, with the critical path and the phases.

const CHART = {width: 1160, left: 190, top: 38, row: 38, states: 22, path: 8};
const PATH = 4;
const STATES = ['running', 'runnable', 'blocked', 'unknown'];

/** @param {Row} row */
function statesOf(row) {
  return row.kind === 'threads' ? STATES
    : [row.kind === 'disk' ? 'busy' : 'waited for', '', 'idle', 'unknown'];
}

/** @param {Chart} chart */
function columnWidth(chart) {
  return (CHART.width - CHART.left) / chart.rows[0].columns.length;
}

/**
 * @param {Chart} chart
 * @param {number} ns
 */
function placeOf(chart, ns) {
  return CHART.left + (ns - chart.from) / chart.column * columnWidth(chart);
}

/**
 * An area between two stepped lines.
 * @param {string} look
 * @param {number} width Of one column.
 * @param {number[][]} spans The two heights of each column.
 */
function band(look, width, spans) {
  const there = spans.map(span => `V${span[0].toFixed(1)}h${width}`);
  const back = spans.map(span => `V${span[1].toFixed(1)}h${-width}`).reverse();
  return shape('path', {class: look, d: `M${CHART.left} 0${there.join('')}${back.join('')}z`});
}

/**
 * @param {Row} row
 * @param {number} index
 * @param {number} width
 */
function chartRow(row, index, width) {
  /** @type {(column: number[], states: number) => number} */
  const above = (column, states) =>
    CHART.states * (1 - column.slice(0, states).reduce((sum, share) => sum + share, 0) / 1000);
  const bands = STATES.map((_, state) => band(`state-${state}`, width,
    row.columns.map(column => [above(column, state), above(column, state + 1)])));
  const path = band('on-path', width, row.columns.map(column =>
    [CHART.states + 2, CHART.states + 2 + CHART.path * Math.min(column[PATH] / 1000, 1)]));
  const size = row.size >= 1.5 ? ` \u00d7${showCount(row.size)}` : '';
  const name = row.name.length + size.length > 27
    ? `${row.name.slice(0, 26 - size.length)}\u2026` : row.name;
  return shape('g', {transform: `translate(0 ${CHART.top + index * CHART.row})`},
    shape('text', {y: 15}, name, shape('tspan', {class: 'tick'},
      row.kind === 'threads' ? size : ` (${row.kind})`)), ...bands, path);
}

/** @param {Chart} chart */
function chartTicks(chart) {
  const length = chart.column * chart.rows[0].columns.length;
  const power = 10 ** Math.floor(Math.log10(length / 8));
  const step = power * ([1, 2, 5].find(factor => length / (power * factor) <= 12) || 10);
  const digits = Math.max(Math.ceil(9 - Math.log10(step)), 0);
  const ticks = [];
  for (let ns = Math.ceil(chart.from / step) * step; ns < chart.from + 0.96 * length; ns += step)
    ticks.push(shape('text', {class: 'tick', x: placeOf(chart, ns) - 1, y: CHART.top - 6},
      `|${(ns / 1e9).toFixed(digits)} s`));
  return ticks;
}

/**
 * @param {Chart} chart
 * @param {number} height
 */
function chartPhases(chart, height) {
  return chart.phases.map(phase => {
    const x = placeOf(chart, phase.from);
    return shape('g', {}, shape('title', {}, phase.summary),
      shape('line', {class: 'phase', x1: x, x2: x, y1: 0, y2: height}),
      shape('text', {x: x + 5, y: 12, 'font-weight': 600}, `Phase ${phase.number}`));
  });
}

/**
 * @param {Chart} chart
 * @param {number} index The row's.
 * @param {number} at The column.
 */
function momentInWords(chart, index, at) {
  const row = chart.rows[index], column = row.columns[at], ns = chart.from + at * chart.column;
  const states = statesOf(row).map((name, i) => ({name, share: column[i] / 1000}));
  const phase = chart.phases.find(each => each.from <= ns && ns < each.to);
  return `${(ns / 1e9).toFixed(3)} s${phase ? `, phase ${phase.number}` : ''}: ${row.name}: ` +
    `${showParts(states.filter(state => state.share)) || 'no threads'}; ` +
    `${showShare(Math.min(column[PATH] / 1000, 1))} of the critical path`;
}

/**
 * @param {Chart} chart
 * @param {SVGElement} svg
 */
function addCursor(chart, svg) {
  const width = columnWidth(chart);
  const cursor = svg.appendChild(shape('rect', {class: 'cursor'}));
  let row = 0, column = 0;
  /** @type {(toRow: number, toColumn: number) => void} */
  const move = (toRow, toColumn) => {
    row = clamp(Math.floor(toRow), 0, chart.rows.length - 1);
    column = clamp(Math.floor(toColumn), 0, chart.rows[0].columns.length - 1);
    fill(cursor, {x: CHART.left + column * width, y: CHART.top + row * CHART.row - 2, width,
      height: CHART.row - 2});
    byId('moment').textContent = momentInWords(chart, row, column);
  };
  svg.addEventListener('pointermove', event => {
    const box = svg.getBoundingClientRect(), scale = CHART.width / box.width;
    move(((event.y - box.y) * scale - CHART.top) / CHART.row,
      ((event.x - box.x) * scale - CHART.left) / width);
  });
  onKeys(byId('timeline'), {
    ArrowLeft: () => move(row, column - 1), ArrowRight: () => move(row, column + 1),
    PageUp: () => move(row, column - 20), PageDown: () => move(row, column + 20),
    ArrowUp: () => move(row - 1, column), ArrowDown: () => move(row + 1, column),
  });
}

function showLegend() {
  const names = ['running, or busy', 'waiting for a CPU', 'blocked, or idle', 'unknown'];
  /** @type {(look: string, height: number, name: string) => HTMLElement} */
  const key = (look, height, name) => element('span', {class: 'key'},
    shape('svg', {width: 24, height}, shape('rect', {class: look, width: 24, height})), name);
  byId('legend').append(...names.map((name, state) => key(`state-${state}`, 14, name)),
    key('on-path', 5, 'critical path, beneath the row'));
}

/** @param {Chart} chart */
function showTimeline(chart) {
  if (!chart.rows.length) {
    byId('timeline').append(aside('No thread in the scope was seen.'));
    return;
  }
  const height = CHART.top + chart.rows.length * CHART.row;
  const svg = shape('svg', {viewBox: `0 0 ${CHART.width} ${height}`}, ...chartTicks(chart),
    ...chart.rows.map((row, index) => chartRow(row, index, columnWidth(chart))),
    ...chartPhases(chart, height));
  showLegend();
  byId('timeline').append(svg);
  addCursor(chart, svg);
}
