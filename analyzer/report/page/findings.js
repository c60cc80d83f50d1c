// The answer in words, and the table of causes.

/** @param {Limit} limit */
function limitRow(limit) {
  const pace = limit.rate >= 0.5 &&
    ` (${showCount(limit.rate)}${limit.calls ? '' : ' waits'}/s, ${showTime(limit.each)} each)`;
  const place = limit.trail && `${limit.object ? `${limit.object}, ` : ''}at ${limit.trail}`;
  const code = limit.hot.length ? `hot: ${showParts(limit.hot.slice(0, 4))}` : place;
  const bar = element('span', {class: 'bar'},
    element('span', {style: `width: ${100 * limit.share}%`}));
  return [
    element('div', {}, element('b', {}, limit.group), ` ${limit.words}`, pace,
      limit.share >= 0.1 && code && element('code', {}, code)),
    element('span', {}, bar, element('span', {class: 'share'}, showShare(limit.share))),
    limit.gain === null ? 'not known' : `\u00d7${limit.gain.toFixed(2)}`,
  ];
}

/**
 * @param {Finding} finding
 * @param {number} index
 */
function findingCard(finding, index) {
  const advice = finding.fixes.length === 0 && finding.advice;
  const card = element('details', {class: 'finding panel'},
    element('summary', {}, element('span', {class: 'verdict'}, finding.verdict), finding.summary),
    finding.place && element('p', {}, element('code', {}, finding.place)),
    finding.fixes.length > 0 &&
      table(['Try', '#Throughput'], finding.fixes.map(fix => [fix.text, fix.gain])),
    advice && element('p', {}, element('b', {}, 'Next: '), advice),
    finding.chain && element('p', {}, element('b', {}, 'Who waits for whom: '), finding.chain),
    finding.limits.length > 0 && table(
      ['The critical path is spent with', '#Share', '#If halved'], finding.limits.map(limitRow)),
    ...finding.notes.map(note => element('p', {}, note)),
    finding.outlook && element('p', {}, finding.outlook),
    finding.sampled + finding.inferred > 0 && aside(
      `Of the time in these waits, ${showShare(finding.sampled)} has a sampled stack and ` +
      `${showShare(finding.inferred)} one inferred from like waits.`));
  card.open = index === 0;
  return card;
}

/**
 * @param {SlowCause} cause
 * @param {boolean} isOpen
 */
function slowCauseCard(cause, isOpen) {
  const card = element('details', {class: 'finding panel'},
    element('summary', {}, element('span', {class: 'verdict'}, cause.title), cause.summary),
    ...cause.places.map(place => element('p', {}, element('code', {}, place))),
    element('p', {}, element('b', {}, 'Try: '), cause.advice));
  card.open = isOpen;
  return card;
}

/** @param {Data} data */
function showServices(data) {
  const cards = data.services.all.flatMap((service, index) => [
    service.name && element('p', {}, element('b', {}, service.name), ` ${service.latencies}.`,
      service.note && ` ${service.note}`),
    ...service.causes.map(cause => slowCauseCard(cause, index === 0))]);
  const section = element('section', {id: 'services', 'aria-label': 'Requests'}, ...cards);
  const place = data.services.lead ? 'beforebegin' : 'afterend';
  if (cards.length > 0)
    byId('findings').insertAdjacentElement(place, section);
}

/** @param {Data} data */
function showFindings(data) {
  const more = data.finding_count - data.findings.length;
  fill(byId('findings'), {}, ...data.findings.map(findingCard),
    more > 0 && aside(`--format json has ${counted(more, 'more finding')}.`),
    data.flow_count > 1 && aside('These groups of threads work apart. The pictures of the ' +
      'critical path are of the first; for another, make the report with --focus NAME.'),
    data.idle_threads > 0 &&
      aside(`Set aside, as holding nobody up: ${counted(data.idle_threads, 'idle thread')}.`));
  for (const warning of data.warnings)
    byId(warning.grave ? 'grave-warnings' : 'warnings').append(
      element('p', {class: 'warning'}, element('b', {}, 'Warning: '), `${warning.message}.`));
}

/** @param {Cause} cause */
function causeRow(cause) {
  const atLeast = cause.open ? '\u2265 ' : '';
  return [
    element('span', {}, cause.cause, cause.idle && element('span', {class: 'quiet'}, ' (idling)')),
    showCount(cause.count), atLeast + showTime(cause.longest), atLeast + showTime(cause.mean),
    showTime(cause.total), showParts(cause.wakers.filter(waker => waker.share >= 0.005)),
  ];
}

/** @param {Cause[]} causes */
function showCauses(causes) {
  const titles = ['Cause', '#Count', '#Maximum', '#Average', '#Total', 'Waited for'];
  byId('causes').append(causes.length ? table(titles, causes.map(causeRow))
    : aside('No thread in the scope was seen to wait.'));
}
