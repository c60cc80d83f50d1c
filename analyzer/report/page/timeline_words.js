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
function endingInWords(report, wait, kind) {
  if (kind.open_end)
    return 'its end was not seen';
  if (wait.to >= report.data.chart.to)
    return 'it goes on past the end of this report';
  if (wait.waker < 0)
    return 'the trace does not show what ended it';
  const waker = report.nameOf(report.data.chart.detail.actors[wait.waker]);
  return kind.flies ? `woken by a message that ${waker} sent about ` +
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
  const length = `${segment.isCut ? 'at least ' : ''}${showTime(lengthOf(segment))}`;
  const where = kind && report.text(kind.words);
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
    .filter(wait => wait.waker === waker.actor && wakingSegment(waker, wait) === segment)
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
  const {kind, waker} = segment;
  if (!kind)
    return [wokenButtons(timeline, cursor.lane, segment)];
  const close = () => timeline.report.address.go(TIMELINE, {at: null});
  return [
    element('div', {class: 'tools'},
      timeline.laneOfActor.has(waker) && button('Go to its waker', () => timeline.enter()),
      button('Close', close)),
    timeline.report.stack(`The chosen wait's stack${kind.inferred ? ', from like waits' : ''}`,
      kind.stack)];
}

/**
 * @param {TimelineLayout} layout
 * @param {boolean} hasArrows
 */
function fineViewInWords({view, coarse, lines, timeline: {chart}}, hasArrows) {
  const hidden = lines.reduce((sum, line) => sum + line.hidden.length, 0);
  const hasUnseen = lines.some(({lane}) =>
    lane && within(lane.segments, view).some(segment => segment.state === UNKNOWN));
  return [
    coarse.length ? `The shaded part is summarised in steps of ${showTime(chart.column)}; the ` +
      'rest has every recorded wait.' : 'Every recorded wait is shown.',
    hasUnseen && 'Nothing is known of the dotted parts.',
    hidden && `${counted(hidden, 'thread')} ${hidden > 1 ? 'are' : 'is'} summed up in the ` +
      'lines marked with a triangle; choose one to unfold or fold it.',
    chart.detail.left_out && `${counted(chart.detail.left_out, 'thread')} had no room.`,
    hasArrows ? 'Arrows show who woke whom.' : 'Zoom in to see who woke whom.',
  ].filter(Boolean).join(' ');
}

/** @param {TimelineLayout} layout */
function coarseViewInWords({view, timeline: {chart}}) {
  const {stretches} = chart.detail;
  const summary = `This is summarised in steps of ${showTime(chart.column)}.`;
  if (countWithin(stretches, view))
    return `${summary} Zoom in ` +
      `${gapsWithin(stretches, view).length ? 'where the green line is ' : ''}for single waits.`;
  // Another report has room for about as much time as this one had.
  const room = stretches.reduce((sum, stretch) => sum + lengthOf(stretch), 0) / 2 || Infinity;
  const spare = Math.max(lengthOf(view) - room, 0) / 2;
  const [from, to] = [view.from + spare, view.to - spare].map(ns => (ns / 1e9).toFixed(6));
  return `${summary} For the single waits ${spare ? 'in its middle' : 'here'}, make the report ` +
    `with --from ${from} --to ${to}.`;
}
