// What is shown for a chosen edge or vertex.

/** @param {number[]} counts */
function histogramOf(counts) {
  const used = counts.flatMap((count, bucket) => count ? [bucket] : []);
  const most = Math.max(...counts);
  const bars = counts.slice(used[0], used[used.length - 1] + 1).map((count, i) =>
    element('li', {}, count > 0 && showCount(count),
      element('div', {style: `height: ${Math.ceil(56 * count / most)}px`}),
      element('span', {class: 'bound'}, `<\u00a0${showTime(1000 * 2 ** (used[0] + i))}`)));
  return element('ol', {class: 'histogram', 'aria-label': 'Waits by length'}, ...bars);
}

/**
 * @param {Report} report
 * @param {Site} site
 * @param {Vertex} from
 * @param {Vertex} to
 */
function siteOf(report, site, from, to) {
  return element('details', {},
    element('summary', {}, element('b', {}, site.call ? `In ${site.call}` : 'At one place'),
      `: ${showTime(site.wait)} in ${counted(site.count, 'wait')} `,
      element('span', {class: 'quiet'},
        `(${showShare(site.sampled)} sampled${site.sampled < 0.995 ? ', the rest inferred' : ''})`),
      site.trail && element('code', {}, site.trail)),
    element('div', {class: 'sides'}, report.stack(`${from.name} waits at`, site.waiter),
      to.kind === 'threads' && report.stack(`${to.name} wakes it from`, site.waker)));
}

/**
 * @param {Report} report
 * @param {Edge} edge
 * @param {Vertex} from
 * @param {Vertex} to
 */
function edgeDetails(report, edge, from, to) {
  const title = element('h3', {}, `${from.name} \u2192 ${to.name}`, edge.knot && ' (bottleneck)');
  if (edge.idle)
    return [title, element('p', {},
      `${from.name} was idle for ${showTime(edge.wait)}, waiting for ${to.name} to give it work.`)];
  const sites = edge.sites.map(site => siteOf(report, site, from, to));
  if (sites.length)
    sites[0].open = true;
  const open = edge.open > 0 && ` The start or end of ${showCount(edge.open)} was not seen.`;
  return [
    title,
    element('p', {}, `${showTime(edge.wait)} in ${counted(edge.count, 'wait')}, the longest ` +
      `${showTime(edge.longest)}. With the waiting that they cause: ${showTime(edge.weight)}.`,
    open),
    histogramOf(edge.histogram),
    ...(sites.length ? sites : [aside('These waits have no stacks.')]),
  ];
}

/** @param {Vertex} vertex */
function vertexDetails(vertex) {
  const title = element('h3', {}, vertex.name, vertex.knot && ' (in the knot)');
  if (vertex.kind === 'disk' || vertex.kind === 'network')
    return [title, element('p', {}, `Busy for ${showTime(vertex.busy)}, with ` +
      `${counted(vertex.operations, vertex.kind === 'disk' ? 'request' : 'packet')} of ` +
      `${counted(vertex.bytes, 'byte')} in all.`)];
  if (vertex.kind !== 'threads')
    return [title, aside('It ends waits, and waits for nothing itself.')];
  const rows = vertex.threads.map(thread => [thread.name, String(thread.tid),
    thread.pid < 0 ? '?' : String(thread.pid), ...thread.states.map(showTime)]);
  const cut = vertex.size > rows.length ? `; these are the ${rows.length} that ran most` : '';
  const titles = ['Thread', '#tid', '#pid', '#Running', '#Runnable', '#Blocked', '#Unknown'];
  return [
    title,
    element('p', {}, `${counted(vertex.size, 'thread')}${cut}. `,
      vertex.command && element('code', {}, vertex.command)),
    element('div', {class: 'scrolls'}, table(titles, rows)),
  ];
}
