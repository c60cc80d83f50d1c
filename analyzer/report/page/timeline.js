// The timeline's view and cursor, and the ways in which they move.

const TIMELINE = 'timeline-section';
const SHORTEST_VIEW = 2000;
const SEGMENTS_AT_A_GLANCE = 150;

/** @param {Period} view */
function timelineChanges(view) {
  return {time: `${Math.round(view.from)}_${Math.round(view.to)}`};
}

class Timeline {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.chart = report.data.chart;
    /** @type {Lane[]} */
    this.lanes = readLanes(this.chart);
    this.lanesOf = this.chart.rows.map((_, row) => this.lanes.filter(lane => lane.row === row));
    this.laneOfActor = new Map(this.lanes.map(lane => [lane.actor, lane]));
    /** @type {Period} */
    this.view = this.chart;
    /** @type {?Cursor} */
    this.cursor = null;
    this.node = byId('timeline');
    /** @type {TimelineLayout} */
    this.layout = new TimelineLayout(this, widthOf(this.node));
    this.steering = new Steering(this.node, transform => this.steer(transform));
    report.address.watch(['time', 'at', 'unfolded', 'request'], () => this.draw());
    onWidthChange(this.node, () => this.draw());
  }

  /** @param {Period} view */
  fitted(view) {
    const whole = this.chart;
    const length = Math.min(Math.max(lengthOf(view), SHORTEST_VIEW), lengthOf(whole));
    const from = clamp(view.from, whole.from, whole.to - length);
    return {from, to: from + length};
  }

  readAddress() {
    const {address} = this.report, time = address.numbers('time', 2), at = address.numbers('at', 3);
    this.view = this.fitted(time ? {from: time[0], to: time[1]} : this.chart);
    const [row, number, ns] = at || [-1, -1, -1], lane = this.lanes[number];
    this.cursor = this.chart.rows[row] ? {row, lane: lane && lane.row === row ? lane : null,
      ns: clamp(ns, this.chart.from, this.chart.to - 1)} : null;
  }

  unfolded() {
    return (this.report.address.get('unfolded') || '').split('_').filter(Boolean).map(Number);
  }

  /** @param {number} row */
  isOpen(row) {
    return this.unfolded().includes(row);
  }

  /** The cursor's, and that of its waker. */
  chosenLanes() {
    const lane = this.cursor && this.cursor.lane;
    const segment = this.cursor && lane && periodAt(lane.segments, this.cursor.ns);
    return [lane, segment && this.laneOfActor.get(segment.waker)];
  }

  /**
   * Null where the view is summarised.
   * @param {Cursor} cursor
   * @returns {?Segment}
   */
  segmentAt({lane, ns}) {
    const stretch = this.layout.fine.length > 0 && periodAt(this.chart.detail.stretches, ns);
    return lane && stretch ? periodAt(lane.segments, ns) || absenceAt(lane, ns, stretch) : null;
  }

  /** @param {number} ns */
  columnAt(ns) {
    const from = ns - (ns - this.chart.from) % this.chart.column;
    return {from, to: from + this.chart.column};
  }

  tellCursor() {
    byId('moment').textContent = this.cursor && momentInWords(this, this.cursor);
  }

  draw() {
    this.readAddress();
    const layout = this.layout = new TimelineLayout(this, widthOf(this.node));
    if (this.cursor && layout.fine.length)
      this.cursor.lane = layout.lineOf(this.cursor).lane;
    const arrows = arrowsOf(layout);
    this.node.replaceChildren(timelineHead(layout), timelineBody(layout, arrows || []));
    byId('detail').textContent =
      layout.fine.length ? fineViewInWords(layout, arrows !== null) : coarseViewInWords(layout);
    this.tellCursor();
    byId('wait').replaceChildren();
    fill(byId('wait'), {}, ...(this.cursor ? segmentDetails(this, this.cursor) : []));
    const k = lengthOf(this.chart) / lengthOf(this.view);
    const extent = [[layout.left, 0], [layout.right, 1]];
    this.steering.zoom.extent(extent).translateExtent(extent)
      .scaleExtent([1, Math.max(lengthOf(this.chart) / SHORTEST_VIEW, 1)]);
    this.steering.show({k, x: layout.x(this.chart.from) - k * layout.left, y: 0});
  }

  /** @param {Transform} transform */
  steer({k, x}) {
    const {left, right} = this.layout, whole = lengthOf(this.chart);
    const from = this.chart.from + whole * ((left - x) / k - left) / (right - left);
    this.report.address.drift(TIMELINE, timelineChanges({from, to: from + whole / k}));
  }

  /**
   * The cursor stays in place, if it is in view.
   * @param {number} factor
   */
  scale(factor) {
    const ns = this.cursor && this.cursor.ns;
    this.steering.scale(factor,
      ns !== null && periodAt([this.view], ns) ? [this.layout.x(ns), 0] : undefined);
  }

  /** @param {number} views */
  pan(views) {
    this.steering.pan(views * (this.layout.right - this.layout.left), 0);
  }

  /**
   * The view follows.
   * @param {Cursor} cursor
   */
  moveTo({row, lane, ns}) {
    const at = Math.round(clamp(ns, this.chart.from, this.chart.to - 1));
    const half = lengthOf(this.view) / 2;
    const follow = !periodAt([this.view], at) &&
      timelineChanges(this.fitted({from: at - half, to: at + half}));
    this.report.address.drift(TIMELINE, {at: `${row}_${lane ? lane.number : -1}_${at}`, ...follow});
  }

  /** Before any key was pressed, it is on the first line, in the middle. */
  start() {
    const {row, lane} = this.layout.lines[0];
    return this.cursor || {row, lane, ns: (this.view.from + this.view.to) / 2};
  }

  /**
   * To the next segment, or where there is none by a hundredth of the view.
   * @param {number} step
   */
  moveAlong(step) {
    const cursor = this.start(), segment = this.segmentAt(cursor);
    const ns = !segment ? cursor.ns + step * lengthOf(this.view) / 100
      : step > 0 ? segment.to : segment.from - 1;
    this.moveTo({...cursor, ns});
  }

  /** @param {number} step */
  moveAcross(step) {
    const {lines} = this.layout, cursor = this.start();
    const at = lines.indexOf(this.layout.lineOf(cursor)) + (this.cursor ? step : 0);
    this.moveTo({...lines[clamp(at, 0, lines.length - 1)], ns: cursor.ns});
    const mark = this.node.querySelector('.cursor');
    if (mark)
      mark.scrollIntoView({block: 'nearest'});
  }

  /** @param {number} row */
  toggleGroup(row) {
    const others = this.unfolded().filter(other => other !== row);
    this.report.address.go(TIMELINE,
      {unfolded: (this.isOpen(row) ? others : [...others, row]).join('_') || null});
  }

  /** On a wait, this goes to its waker; on a group it unfolds; and elsewhere it zooms in. */
  enter() {
    const cursor = this.start(), segment = this.segmentAt(cursor);
    const waker = segment && this.laneOfActor.get(segment.waker);
    const waking = segment && waker && wakingSegment(waker, segment);
    if (segment && waker)
      this.moveTo({row: waker.row, lane: waker,
        ns: Math.min(segment.sent, waking ? waking.to : Infinity) - 1});
    else if (this.layout.lineOf(cursor).folds)
      this.toggleGroup(cursor.row);
    else if (!segment)
      this.scale(4);
  }

  /**
   * An instant gets as much around it as one can take in.
   * @param {Period} period
   */
  viewOf(period) {
    if (lengthOf(period))
      return withMargins(period);
    const around = (/** @type {number} */ ns) => ({from: period.from - ns, to: period.to + ns});
    const isCrowded = (/** @type {Period} */ view) =>
      gapsWithin(this.chart.detail.stretches, clipped(view, this.chart)).length > 0 ||
      this.lanes.reduce((sum, lane) => sum + Math.max(countWithin(lane.segments, view) - 1, 0), 0) >
        SEGMENTS_AT_A_GLANCE;
    let half = lengthOf(this.chart) / 4;
    while (half > SHORTEST_VIEW && isCrowded(around(half)))
      half /= 2;
    return around(half);
  }
}
