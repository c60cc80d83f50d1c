// The answer in words: the findings with their fixes, and the causes of slow requests.

/** @param {string} place */
function placeLine(place) {
  return element('p', {}, element('code', {}, place));
}

/**
 * @param {string} title
 * @param {?string} text
 */
function titled(title, text) {
  return text && element('p', {}, element('b', {}, `${title}: `), text);
}

/** @param {Finding} finding */
function fixesTable(finding) {
  const rows = finding.fixes.map(fix =>
    element('li', {}, element('span', {}, fix.text), element('b', {class: 'figure'}, fix.gain)));
  return element('div', {class: 'fixes'},
    element('p', {class: 'quiet'}, element('span', {}, 'Try, best first'),
      element('span', {}, finding.phased ? 'Throughput in this phase' : 'Throughput')),
    element('ol', {}, ...rows));
}

/**
 * @param {Report} report
 * @param {Finding} finding
 * @param {number} index
 */
function findingCard(report, finding, index) {
  const card = element('details', {id: `finding-${index + 1}`, class: 'finding panel'},
    element('summary', {}, element('span', {class: 'verdict'}, finding.verdict), finding.summary),
    ...finding.places.map(placeLine),
    ...finding.doubts.map(doubt => element('p', {}, doubt)),
    finding.fixes.length > 0 ? fixesTable(finding) : titled('Next', finding.advice),
    titled('Who waits for whom', finding.chain),
    evidenceOf(report, finding));
  card.open = index === 0;
  return report.address.keepFolds(card);
}

/**
 * @param {Report} report
 * @param {number} service
 * @param {number} index
 */
function slowCauseCard(report, service, index) {
  const cause = report.data.services.all[service].causes[index];
  const id = `cause-${service + 1}-${index + 1}`;
  const worst = report.data.requests.findIndex(each =>
    each.service === service && each.cause === index);
  const stacks = report.stacks(['They wait at', cause.waiting], ['The holder is at', cause.holder]);
  const card = element('details', {id, class: 'finding panel'},
    element('summary', {}, element('span', {class: 'verdict'}, cause.title), cause.summary),
    ...cause.places.map(placeLine),
    titled('Try', cause.advice),
    stacks && element('details', {class: 'fold'}, element('summary', {}, 'Stacks'), stacks),
    worst >= 0 && element('div', {class: 'tools'}, button('Show the worst, step by step',
      () => report.address.jump(WATERFALL, requestChanges(worst)))));
  card.open = service === 0;
  return report.address.keepFolds(card);
}

/** @param {Report} report */
function showServices(report) {
  const {lead, all, more} = report.data.services;
  const cards = all.flatMap((service, index) => [
    service.name && element('p', {}, element('b', {}, service.name), ` \u2003${service.latencies}.`,
      service.note && ` ${service.note}`),
    ...service.causes.map((_, cause) => slowCauseCard(report, index, cause))]);
  const section = element('section', {id: 'services', 'aria-label': 'Slow requests'}, ...cards,
    more > 0 && aside(`--format json has ${counted(more, 'more service')}.`));
  if (cards.length > 0)
    byId('findings').insertAdjacentElement(lead ? 'beforebegin' : 'afterend', section);
}

/** @param {Report} report */
function showFindings(report) {
  const data = report.data, more = data.finding_count - data.findings.length;
  fill(byId('findings'), {},
    ...data.findings.map((finding, index) => findingCard(report, finding, index)),
    more > 0 && aside(`--format json has ${counted(more, 'more finding')}.`),
    data.flow_count > 1 && aside('These groups of threads work apart. The pictures of the ' +
      'critical path are of the first; for another, make the report with --focus NAME.'),
    data.idle_threads > 0 &&
      aside(`Set aside, as holding nobody up: ${counted(data.idle_threads, 'idle thread')}.`));
  for (const warning of data.warnings)
    byId(warning.grave ? 'grave-warnings' : 'warnings').append(
      element('p', {class: 'warning'}, element('b', {}, 'Warning: '), `${warning.message}.`));
}
