// What the timeline says about the view, and about the moment or the wait that is pointed at.

const MOST_WOKEN = 6;

/**
 * @param {Timeline} timeline
 * @param {Cursor} cursor
 */
function summaryInWords(timeline, {row, ns}) {
  const {chart} = timeline, {name, kind, columns} = chart.rows[row];
  const column = columns[Math.floor((ns - chart.from) / chart.column)] || [];
  const names = kind === 'threads' ? STATES
    : [kind === 'disk' ? 'busy' : 'waited for', '', 'idle', 'unknown'];
  const states = names.map((state, i) => ({name: state, share: column[i] / 1000}));
  const phase = chart.phases.find(each => each.from <= ns && ns < each.to);
  const at = showInstant(timeline.columnAt(ns).from, chart.column);
  return `${at}${phase ? `, phase ${phase.number}` : ''}: ${name}: ` +
    `${showParts(states.filter(state => state.share)) || 'no threads'}; ` +
    `${showShare(Math.min(column[PATH] / 1000, 1))} of the critical path`;
}

/**
 * @param {Report} report
 * @param {Segment} wait
 * @param {WaitKind} kind
 */
function endingInWords(report, wait, [, , , , isOpen, hasFlown]) {
  if (isOpen)
    return 'its end was not seen';
  if (wait.waker < 0)
    return 'the trace does not show what ended it';
  const waker = report.nameOf(report.data.chart.detail.actors[wait.waker]);
  return hasFlown ? `woken by a message that ${waker} sent about ` +
    `${showTime(Math.max(wait.to - wait.sent, 0))} before` : `woken by ${waker}`;
}

/**
 * @param {Timeline} timeline
 * @param {Cursor} cursor
 */
function momentInWords(timeline, cursor) {
  const {report, chart} = timeline, segment = timeline.segmentAt(cursor);
  if (!segment || !cursor.lane)
    return summaryInWords(timeline, cursor);
  const {kind, state} = segment, actor = chart.detail.actors[cursor.lane.actor];
  if (state === ABSENT)
    return `${showInstant(cursor.ns, 1e3)}: ${report.nameOf(actor)} ` +
      (actor[1] < 0 ? 'was idle' : 'had not begun, or had ended');
  const doing = actor[1] < 0 ? 'was busy'
    : ['ran', 'waited for a CPU', 'waited', 'was unseen'][state];
  const length = `${kind && (kind[3] || kind[4]) ? 'at least ' : ''}${showTime(lengthOf(segment))}`;
  const where = kind && report.text(kind[0]);
  return `${showInstant(segment.from, 1e3)}: ${report.nameOf(actor)} ${doing} for ${length}` +
    `${where ? ` in ${where}` : ''}${kind ? `; ${endingInWords(report, segment, kind)}` : ''}`;
}

/**
 * The waits that a thread or a device ended within one of its segments.
 * @param {Timeline} timeline
 * @param {Lane} waker
 * @param {Segment} segment
 */
function wokenButtons(timeline, waker, segment) {
  const woken = timeline.lanes.flatMap(lane => lane.segments
    .filter(wait => wait.waker === waker.actor)
    .filter(wait => segment.from < wait.sent && wait.sent <= segment.to)
    .map(wait => ({lane, wait})));
  woken.sort((a, b) => a.wait.sent - b.wait.sent);
  const more = woken.length - MOST_WOKEN;
  return woken.length > 0 && element('div', {class: 'tools'}, 'It woke',
    ...woken.slice(0, MOST_WOKEN).map(({lane, wait}) =>
      button(timeline.report.nameOf(timeline.chart.detail.actors[lane.actor]),
        () => timeline.moveTo({row: lane.row, lane, ns: wait.to - 1}))),
    more > 0 && `and ${showCount(more)} more`);
}

/**
 * @param {Timeline} timeline
 * @param {Cursor} cursor
 * @returns {Child[]}
 */
function segmentDetails(timeline, cursor) {
  const segment = timeline.segmentAt(cursor);
  if (!segment || !cursor.lane)
    return [];
  const title = element('h4', {}, momentInWords(timeline, cursor));
  if (!segment.kind)
    return [title, wokenButtons(timeline, cursor.lane, segment)];
  const [, stack, isInferred] = segment.kind;
  return [title,
    timeline.laneOfActor.has(segment.waker) && element('div', {class: 'tools'},
      button('Go to its waker', () => timeline.enter())),
    timeline.report.stack(isInferred ? 'Its stack, inferred from like waits' : 'Its stack', stack)];
}

/**
 * @param {TimelineLayout} layout
 * @param {boolean} hasArrows
 */
function detailInWords(layout, hasArrows) {
  const {view, fine, coarse, timeline: {chart}} = layout;
  const summary = `summarised in steps of ${showTime(chart.column)}`;
  if (fine.length)
    return (coarse.length ? `The shaded part is ${summary}; the rest has every wait.`
      : 'Every wait is shown.') +
      (hasArrows ? ' Arrows show who woke whom.' : ' Zoom in to see who woke whom.') +
      (chart.detail.left_out ? ` ${counted(chart.detail.left_out, 'thread')} had no room.` : '');
  if (countWithin(chart.detail.stretches, view))
    return `This is ${summary}. Zoom in ${gapsWithin(chart.detail.stretches, view).length
      ? 'where the green line is ' : ''}for single waits.`;
  const [from, to] = [view.from, view.to].map(ns => (ns / 1e9).toFixed(6));
  return `This is ${summary}. ` +
    `For its single waits, make the report with --from ${from} --to ${to}.`;
}
