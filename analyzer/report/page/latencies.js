// A service's latencies, as a histogram and over time.

const PLOT = {height: 190, top: 20, bottom: 168, left: 58};

/**
 * Where a latency lies between the least and the most, from 0 to 1.
 * @param {Plot} plot
 * @param {number} ns
 */
function logShare(plot, ns) {
  return clamp(Math.log(ns / plot.least) / Math.log(plot.most / plot.least), 0, 1);
}

/**
 * @param {Plot} plot
 * @param {number} most
 */
function roundLatencies(plot, most) {
  const powers = Array.from({length: 13}, (_, power) => 10 ** power);
  const choices = [[1, 2, 5], [1, 3], [1]].map(factors => powers
    .flatMap(power => factors.map(factor => factor * power))
    .filter(ns => plot.least <= ns && ns <= plot.most));
  return choices.find(ticks => ticks.length <= most) || choices[2].filter((_, i) => i % 2 === 0);
}

/** @param {number} ns */
function showRoundTime(ns) {
  return showTime(ns).replace('.0', '');
}

/**
 * @param {Plot} plot
 * @param {number} width
 */
function latencyHistogram(plot, width) {
  const left = 24, room = width - 2 * left, each = room / plot.bars.length;
  const x = (/** @type {number} */ ns) => left + room * logShare(plot, ns);
  const edge = (/** @type {number} */ bar) =>
    showTime(plot.least * (plot.most / plot.least) ** (bar / plot.bars.length));
  const scale = (PLOT.bottom - PLOT.top - 12) / Math.log1p(Math.max(...plot.bars));
  const bars = plot.bars.map((count, bar) => count > 0 && shape('rect', {
    class: 'running', x: left + bar * each, width: each - 1,
    y: PLOT.bottom - scale * Math.log1p(count), height: scale * Math.log1p(count),
  }, shape('title', {}, `${counted(count, 'request')} of ${edge(bar)} to ${edge(bar + 1)}`)));
  const marks = Object.entries({p50: plot.p50, p99: plot.p99}).map(([name, ns], i) => {
    const isRight = x(ns) > width / 2;
    return shape('g', {},
      shape('line', {class: 'phase', x1: x(ns), x2: x(ns), y1: 2 + 13 * i, y2: PLOT.bottom}),
      shape('text', {x: x(ns) + (isRight ? -4 : 4), y: 11 + 13 * i,
        'text-anchor': isRight ? 'end' : 'start'}, `${name} ${showTime(ns)}`));
  });
  const ticks = roundLatencies(plot, room / 55).map(ns => shape('text',
    {class: 'tick', x: x(ns), y: PLOT.bottom + 16, 'text-anchor': 'middle'}, showRoundTime(ns)));
  return shape('svg', {width, height: PLOT.height, role: 'img', 'aria-label': 'Histogram'},
    shape('line', {class: 'grid', x1: left, x2: width - left, y1: PLOT.bottom, y2: PLOT.bottom}),
    ...bars, ...marks, ...ticks);
}

class LatencyChart {
  /**
   * @param {Plot} plot
   * @param {number} width
   */
  constructor(plot, width) {
    this.plot = plot;
    this.width = width;
    this.period = {from: plot.from, to: plot.from + plot.column * plot.columns.length};
  }

  /** @param {number} ns */
  x(ns) {
    const {from, to} = this.period;
    return PLOT.left + (this.width - PLOT.left - 6) * (ns - from) / (to - from);
  }

  /** @param {number} ns */
  y(ns) {
    return PLOT.bottom - (PLOT.bottom - 8) * logShare(this.plot, ns);
  }

  /**
   * A column in which nothing arrived breaks the line.
   * @param {string} look
   * @param {number} figure Which of a column's.
   */
  line(look, figure) {
    const {from, column, columns} = this.plot;
    const steps = columns.map((figures, i) => !figures[0] ? ''
      : `${i && columns[i - 1][0] ? 'L' : 'M'}${this.x(from + i * column).toFixed(1)} ` +
        `${this.y(figures[figure]).toFixed(1)}H${this.x(from + (i + 1) * column).toFixed(1)}`);
    return shape('path', {class: `line ${look}`, d: steps.join('')});
  }

  axes() {
    const levels = roundLatencies(this.plot, 7).map(ns => shape('g', {},
      shape('line', {class: 'grid', x1: PLOT.left, x2: this.width, y1: this.y(ns), y2: this.y(ns)}),
      shape('text', {class: 'tick', x: PLOT.left - 6, y: this.y(ns) + 4, 'text-anchor': 'end'},
        showRoundTime(ns))));
    const instants = roundInstants(this.period, (this.width - PLOT.left) / 60)
      .filter(({ns}) => this.x(ns) < this.width - 16)
      .map(({ns, label}) => shape('text',
        {class: 'tick', x: this.x(ns), y: PLOT.bottom + 16, 'text-anchor': 'middle'}, label));
    return [...levels, ...instants];
  }

  /**
   * @param {SlowRequest[]} requests
   * @param {SlowRequest} chosen
   * @param {(request: SlowRequest) => void} choose
   */
  draw(requests, chosen, choose) {
    const at = (/** @type {SlowRequest} */ each) => [this.x(each.from), this.y(each.time)];
    const svg = shape('svg',
      {width: this.width, height: PLOT.height, role: 'img', 'aria-label': 'Latency over time'},
      ...this.axes(), this.line('slowest', 3), this.line('p99', 2), this.line('p50', 1),
      shape('path', {class: 'dots', d: requests.map(each => `M${at(each)}h0`).join('')}),
      chosen && shape('circle', {class: 'cursor', r: 6, cx: at(chosen)[0], cy: at(chosen)[1]}));
    svg.addEventListener('click', event => {
      const box = svg.getBoundingClientRect();
      const away = requests.map(at)
        .map(([x, y]) => Math.hypot(box.x + x - event.x, box.y + y - event.y));
      if (requests.length)
        choose(requests[away.indexOf(Math.min(...away))]);
    });
    return svg;
  }
}
