// Where each instant, group and thread of the timeline goes, for one view.

/**
 * @typedef {{row: number, lane: ?Lane, name: string, sumsUp: boolean, folds: boolean,
 *   hidden: Lane[]}} LineContent
 *   One that sums up shows its group where there are no single waits, and elsewhere the group's
 *   hidden lanes together.
 * @typedef {LineContent & {top: number, y: number, height: number}} Line
 *   It reaches down from `top`, and its bars from `y`.
 * @typedef {{row: number, lane: ?Lane, ns: number}} Cursor
 */

const LINE = {group: 22, thread: 16, path: 8, label: 15, gap: 6};
const LANES_OF_GROUP = 8;
const LANES_OF_OPEN_GROUP = 100;

class TimelineLayout {
  /**
   * @param {Timeline} timeline
   * @param {number} width
   */
  constructor(timeline, width) {
    const {chart, view} = timeline;
    this.timeline = timeline;
    this.view = view;
    this.width = width;
    this.isNarrow = width < NARROW;
    this.left = this.isNarrow ? 8 : 210;
    this.right = width - 8;
    const stretches = within(chart.detail.stretches, view).map(each => clipped(each, view));
    const share = stretches.reduce((sum, each) => sum + lengthOf(each), 0) / lengthOf(view);
    /** The parts that show single waits, and the rest. */
    this.fine = lengthOf(view) < 0.6 * lengthOf(chart) && share >= 0.05 ? stretches : [];
    this.coarse = gapsWithin(this.fine, view);
    /** @type {Line[]} */
    this.lines = [];
    this.height = LINE.gap;
    chart.rows.forEach((_, row) => this.addRow(row));
  }

  /** @param {number} ns */
  x(ns) {
    return this.left + (this.right - this.left) * (ns - this.view.from) / lengthOf(this.view);
  }

  /** @param {number} x */
  instantAt(x) {
    const share = clamp((x - this.left) / (this.right - this.left), 0, 1);
    return Math.min(Math.round(this.view.from + share * lengthOf(this.view)), this.view.to - 1);
  }

  /** @param {number} y */
  lineAt(y) {
    return this.lines.filter(line => line.top <= y).pop() || this.lines[0];
  }

  /** @param {Cursor} cursor */
  lineOf({row, lane}) {
    const own = this.lines.filter(line => line.row === row);
    return own.find(line => line.lane === lane) || own[0];
  }

  /** @param {LineContent} line */
  addLine(line) {
    const top = this.height, y = top + (this.isNarrow ? LINE.label : 0);
    const height = this.fine.length ? LINE.thread : LINE.group;
    this.lines.push({...line, top, y, height});
    this.height = y + height + LINE.gap + (this.fine.length ? 0 : LINE.path);
  }

  /**
   * Those that are on the critical path or do most, besides those that were chosen.
   * @param {Lane[]} lanes
   * @param {number} most
   */
  busiest(lanes, most) {
    const wanted = this.timeline.chosenLanes();
    const ranked = lanes.map(lane => ({lane, chosen: Number(wanted.includes(lane)),
      path: countWithin(lane.path, this.view), all: countWithin(lane.segments, this.view)}));
    ranked.sort((a, b) => b.chosen - a.chosen || b.path - a.path || b.all - a.all);
    return ranked.slice(0, most).map(({lane}) => lane).sort((a, b) => a.number - b.number);
  }

  /** @param {number} row */
  addRow(row) {
    const {chart, lanesOf, report} = this.timeline, {name, kind, size} = chart.rows[row];
    const all = this.fine.length ? lanesOf[row] : [];
    const extent = kind !== 'threads' ? ` (${kind})`
      : size >= 1.5 ? ` \u00d7${showCount(size)}` : '';
    const group = {row, lane: null, name: name + extent, sumsUp: true, folds: false, hidden: []};
    if (all.length === 1 && size < 1.5) {
      this.addLine({...group, lane: all[0]});
      return;
    }
    const alive = all.filter(lane => countWithin(lane.segments, this.view));
    const isOpen = this.timeline.isOpen(row), folds = alive.length > LANES_OF_GROUP;
    const shown = this.busiest(alive, isOpen ? LANES_OF_OPEN_GROUP : LANES_OF_GROUP);
    this.addLine({...group, name: (folds ? `${isOpen ? '\u25be' : '\u25b8'} ` : '') + group.name,
      folds, hidden: alive.filter(lane => !shown.includes(lane))});
    for (const lane of shown)
      this.addLine({row, lane, name: report.nameOf(chart.detail.actors[lane.actor]), sumsUp: false,
        folds: false, hidden: []});
  }
}
