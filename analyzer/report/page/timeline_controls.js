// Ties the pointer, the keys and the buttons to the timeline.

/** @param {Timeline} timeline */
function listenToPointer(timeline) {
  const {node, chart, report} = timeline;
  /** @param {MouseEvent} event */
  const pointedAt = event => {
    const [head, body] = [...node.children].map(part => part.getBoundingClientRect());
    const ns = timeline.layout.instantAt(event.x - body.x);
    const reach = {from: timeline.layout.instantAt(event.x - body.x - 3),
      to: timeline.layout.instantAt(event.x - body.x + 3)};
    const stall = event.y < head.bottom &&
      chart.stalls.find(each => lengthOf(clipped(each, reach)) > 0);
    return {stall, line: timeline.layout.lineAt(event.y - body.y), ns};
  };
  node.addEventListener('pointermove', event => {
    const {stall, line, ns} = pointedAt(event);
    byId('moment').textContent = !stall ? momentInWords(timeline, {...line, ns})
      : `${showInstant(stall.from, 1e6)}: a stall of ${showTime(lengthOf(stall))}: ` +
        report.text(stall.words);
  });
  node.addEventListener('pointerleave', () => timeline.tellCursor());
  node.addEventListener('click', event => {
    // The second of a double click zooms.
    if (event.detail > 1)
      return;
    const {stall, line, ns} = pointedAt(event);
    node.focus({preventScroll: true});
    if (stall)
      report.address.go(TIMELINE, timelineChanges(withMargins(stall)));
    else if (line.folds)
      timeline.toggleGroup(line.row);
    else
      timeline.moveTo({...line, ns});
  });
  node.addEventListener('wheel', event => {
    if (event.ctrlKey || Math.abs(event.deltaX) <= Math.abs(event.deltaY))
      return;
    event.preventDefault();
    timeline.steering.pan(event.deltaX, 0);
  }, {passive: false});
}

/** @param {Timeline} timeline */
function addTimelineControls(timeline) {
  const {node, chart, report: {address}} = timeline;
  const landmarks = /** @type {HTMLSelectElement} */ (byId('landmarks'));
  landmarks.append(...chart.landmarks.map(({from, name}, index) =>
    element('option', {value: index}, `${name}, at ${showInstant(from, 1e6)}`)));
  landmarks.addEventListener('change', () =>
    address.go(TIMELINE, timelineChanges(timeline.viewOf(chart.landmarks[+landmarks.value]))));
  address.watch(['time'], () => {
    const shown = chart.landmarks[+landmarks.value];
    if (landmarks.value && address.get('time') !== timelineChanges(timeline.viewOf(shown)).time)
      landmarks.value = '';
  });
  landmarks.before(button('\u2190', () => timeline.pan(-0.5), {'aria-label': 'Earlier'}),
    button('\u2192', () => timeline.pan(0.5), {'aria-label': 'Later'}));
  addZoomControls(node, byId('timeline-tools'), factor => timeline.scale(factor),
    () => address.go(TIMELINE, {time: null}));
  onKeys(node, {
    ArrowLeft: () => timeline.moveAlong(-1), ArrowRight: () => timeline.moveAlong(1),
    ArrowUp: () => timeline.moveAcross(-1), ArrowDown: () => timeline.moveAcross(1),
    PageUp: () => timeline.pan(-0.5), PageDown: () => timeline.pan(0.5),
    Enter: () => timeline.enter(), Escape: () => address.go(TIMELINE, {at: null}),
  });
}

/** @param {Report} report */
function showTimeline(report) {
  const {chart} = report.data;
  if (!chart.rows.length || !lengthOf(chart)) {
    byId('timeline-tools').hidden = true;
    byId('timeline').append(aside('No thread in the scope was seen.'));
    return;
  }
  const timeline = new Timeline(report);
  showLegend(chart);
  listenToPointer(timeline);
  addTimelineControls(timeline);
}
