// What each verdict rests on.

/**
 * @param {number} share
 * @param {string} look
 */
function shareBar(share, look) {
  return element('span', {class: 'measure'},
    element('span', {class: 'bar'},
      element('span', {class: look, style: `width: ${100 * share}%`})),
    element('span', {class: 'share'}, showShare(share)));
}

/**
 * @param {Report} report
 * @param {Limit} limit
 */
function limitRow(report, limit) {
  const pace = limit.rate >= 0.5 &&
    ` (${showCount(limit.rate)}${limit.calls ? '' : ' waits'}/s, ${showTime(limit.each)} each)`;
  const place = limit.trail && `${limit.object ? `${limit.object}, ` : ''}at ${limit.trail}`;
  const code = limit.hot.length ? `hot: ${showParts(limit.hot.slice(0, 4))}` : place;
  const words = [element('b', {}, limit.group), ` ${limit.words}`, pace,
    limit.share >= 0.1 && code && element('code', {}, code)];
  const stack = report.stacks([limit.hot.length ? 'Its hottest stack' : 'Its stack', limit.stack]);
  return [
    stack ? element('details', {}, element('summary', {}, ...words), stack)
      : element('div', {}, ...words),
    shareBar(limit.share, 'on-path'),
    limit.gain === null ? 'not known' : `\u00d7${limit.gain.toFixed(2)}`,
  ];
}

/**
 * @param {Report} report
 * @param {Stuck} stuck
 */
function stuckRow(report, stuck) {
  const since = stuck.earlier ? 'before the recording' : showInstant(stuck.from, 1e6);
  const words = [report.text(stuck.words), stuck.cycle && element('b', {}, ' (in the cycle)'),
    stuck.trail >= 0 && element('code', {}, `at ${report.text(stuck.trail)}`)];
  const stack = report.stacks(['Its stack', stuck.stack]);
  return [
    element('b', {}, stuck.thread ? report.nameOf(stuck.thread) : stuck.tasks),
    stack ? element('details', {}, element('summary', {}, ...words), stack)
      : element('div', {}, ...words),
    stuck.moving ? 'not stuck'
      : element('span', {}, since, element('br', {}), element('span', {class: 'quiet'},
        `${stuck.earlier ? 'over' : 'for'} ${showTime(stuck.to - stuck.from)}`)),
  ];
}

/**
 * @param {Report} report
 * @param {Evidence} evidence
 */
function stopEvidence(report, {stop}) {
  const more = stop.count - stop.threads.length;
  return [
    fill(table(['Who is stuck', 'On what', 'Since'],
      stop.threads.map(stuck => stuckRow(report, stuck))), {class: 'stuck'}),
    more > 0 && aside(`And ${counted(more, 'more thread')}.`),
  ];
}

/**
 * @param {Report} report
 * @param {Queue} queue
 */
function queueEvidence(report, queue) {
  const words = `On average ${queue.waiting.toFixed(1)} of the ${showCount(queue.size)} threads ` +
    `of ${queue.group} wait their turn${queue.call ? `, in ${queue.call}` : ''}.`;
  const stack = report.stacks(['They wait at', queue.stack]);
  return stack ? element('details', {class: 'fold'}, element('summary', {}, words), stack)
    : element('p', {}, words);
}

/** @param {Group[]} groups */
function groupsTable(groups) {
  return table(['Each thread of', '#Runs', '#Waits for a CPU'], groups.map(group => [
    `${group.name}${group.size >= 1.5 ? ` \u00d7${showCount(group.size)}` : ''}`,
    shareBar(group.running, 'running'), showShare(group.runnable)]));
}

/** @param {Trace} trace */
function traceEvidence(trace) {
  return table(['The trace has', '#'], [
    ['Time observed', showTime(trace.observed)], ['Events', showCount(trace.events)],
    ['Context switches', showCount(trace.switches)], ['Wake-ups', showCount(trace.wakeups)],
    ['Lost events', showCount(trace.lost)]]);
}

/**
 * @param {Report} report
 * @param {Finding} finding
 */
function pathEvidence(report, {verdict, evidence}) {
  const {limits, queue, groups, peer} = evidence;
  const others = report.stacks(['Its tasks wait at', evidence.tasks],
    ['Those that they wait for are at', evidence.serving], ['It is called from', evidence.caller]);
  // Where nothing inside is the limit, the point is how little the threads do.
  const isCalm = verdict === 'unsaturated' || verdict === 'outside';
  return [
    queue && queueEvidence(report, queue),
    peer && element('p', {}, `The waits are ended by ${peer}, which was not recorded.`),
    isCalm && groups.length > 0 && groupsTable(groups),
    limits.length > 0 && fill(table(['The critical path is spent with', '#Share', '#If halved'],
      limits.map(limit => limitRow(report, limit))), {class: 'limits'}),
    others && element('details', {class: 'fold'}, element('summary', {}, 'More stacks'), others),
    (verdict === 'undecided' || !limits.length) && traceEvidence(evidence.trace),
  ];
}

/**
 * @param {Report} report
 * @param {Finding} finding
 */
function timelineButton({address, data: {chart}}, {verdict, phased, evidence}) {
  const margin = (evidence.to - evidence.from) / 8;
  const view = verdict === 'stopped'
    ? {from: evidence.from - margin, to: evidence.from + margin} : phased ? evidence : chart;
  return chart.rows.length > 0 && element('div', {class: 'tools'},
    button('Show on the timeline', () => address.jump(TIMELINE, timelineChanges(view))));
}

/**
 * @param {Report} report
 * @param {Finding} finding
 */
function evidenceOf(report, finding) {
  const {sampled, inferred} = finding.evidence;
  return element('div', {class: 'evidence'}, element('h3', {}, 'Evidence'),
    ...(finding.evidence.stop.count > 0 ? stopEvidence(report, finding.evidence) : []),
    ...(finding.verdict === 'stopped' ? [] : pathEvidence(report, finding)),
    ...finding.notes.map(note => element('p', {}, note)),
    finding.outlook && element('p', {}, finding.outlook),
    sampled + inferred > 0 && aside(
      `Of the time in these waits, ${showShare(sampled)} has a sampled stack and ` +
      `${showShare(inferred)} one inferred from like waits.`),
    timelineButton(report, finding));
}
