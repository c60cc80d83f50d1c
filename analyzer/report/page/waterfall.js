// The requests of one service, and one of them step by step.

const REQUESTS = 'requests-section';
const WATERFALL = 'waterfall-section';

/**
 * The chain has the groups from the request to the holder, with their stacks. Each burst is its
 * start, length and busy time, in thousandths of the request.
 * @param {PackedLeg} leg
 */
function readLeg([holder, tid, words, look, isUnread, time, place, chain, bursts]) {
  return {holder, tid, words, look, isUnread, time, place, chain, bursts};
}

/**
 * A burst of many short steps is as high as they fill it.
 * @param {string} look
 * @param {number[]} bursts
 */
function burstBars(look, bursts) {
  const bars = [];
  for (let i = 0; i < bursts.length; i += 3) {
    const [start, length, busy] = bursts.slice(i, i + 3);
    bars.push(element('span', {class: look, style: `left: ${start / 10}%; width: ${length / 10}%;` +
      `height: ${length ? clamp(100 * busy / length, 15, 100) : 100}%`}));
  }
  return bars;
}

/**
 * @param {Report} report
 * @param {SlowRequest} request
 * @param {PackedLeg} leg
 * @param {number} index
 */
function legRow(report, request, leg, index) {
  const {holder, tid, words, look, isUnread, time, place, bursts} = readLeg(leg);
  const unread = element('span',
    {class: 'unread', style: `width: ${100 * request.unread / request.time}%`});
  return fill(button('', () => report.address.go(WATERFALL, {step: index + 1}), {class: 'leg'}), {},
    element('span', {}, element('b', {}, report.nameOf([holder, tid])),
      ` \u2002${showTime(time)}`, element('br', {}),
      isUnread && 'While it lay unread: ', report.text(words),
      place >= 0 && element('code', {}, report.text(place))),
    element('span', {class: 'track'}, unread, ...burstBars(look, bursts)));
}

/**
 * @param {Report} report
 * @param {SlowRequest} request
 */
function waterfallOf(report, request) {
  const rest = request.legs.reduce((left, leg) => left - readLeg(leg).time, request.time);
  const ticks = [0, 0.5, 1].map(share => element('span', {}, showTime(share * request.time)));
  return element('div', {},
    element('div', {class: 'scale quiet'},
      element('span', {}, request.unread >= 0.005 * request.time &&
        `It lay unread for ${showTime(request.unread)}, which is shaded.`),
      element('span', {class: 'ticks'}, ...ticks)),
    ...request.legs.map((leg, index) => legRow(report, request, leg, index)),
    request.legs.length > 0 && rest >= 0.005 * request.time &&
      aside(`The other ${showTime(rest)} went to steps of under 1% each, or was not seen.`));
}

/**
 * Those of the chosen step, or else of the longest.
 * @param {Report} report
 * @param {SlowRequest} request
 */
function showStepStacks(report, request) {
  const legs = request.legs.map(readLeg), longest = [...legs].sort((a, b) => b.time - a.time)[0];
  const chosen = legs[Number(report.address.get('step')) - 1] || longest;
  byId('waterfall').querySelectorAll('.leg').forEach((row, index) =>
    row.setAttribute('aria-pressed', String(legs[index] === chosen)));
  const stacks = (chosen ? chosen.chain : []).map(([group, stack], i, all) =>
    /** @type {[string, StackIndex]} */
    ([`${report.text(group)} ${i + 1 < all.length ? 'waits' : 'is'} at`, stack]));
  byId('step').replaceChildren(report.stacks(...stacks) ||
    aside(chosen ? 'This step has no stack.' : 'The trace does not show what it waited for.'));
}

/**
 * @param {Service} service
 * @param {SlowRequest[]} requests
 */
function sampleInWords(service, requests) {
  const shown = requests.filter(request => request.slow).length;
  if (!service.name)
    return 'These are the stalled turns of work: what a thread did between two waits for work.';
  if (!service.slow)
    return 'None of its requests is far slower than the rest. These are the slowest.';
  return shown === service.slow ? `The page has every slow one, ${showCount(shown)} in all.`
    : `The page has ${showCount(shown)} of the ${showCount(service.slow)} slow ones: the ` +
      'slowest, and the worst of each stall. For others, make the report with --from and --to.';
}

class RequestsView {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.services = /** @type {HTMLSelectElement} */ (byId('service'));
    this.list = /** @type {HTMLSelectElement} */ (byId('request'));
    const {address, data} = report;
    data.services.all.forEach((service, index) => {
      if (this.requestsOf(index).length)
        this.services.append(element('option', {value: index}, service.name || 'Stalls'));
    });
    this.services.addEventListener('change', () =>
      this.choose(REQUESTS, this.requestsOf(Number(this.services.value))[0]));
    this.list.addEventListener('change', () =>
      address.go(WATERFALL, requestChanges(Number(this.list.value) - 1)));
    byId('request-timeline').addEventListener('click', () => address.jump(TIMELINE,
      {request: this.list.value, ...timelineChanges(withMargins(periodOf(this.chosen())))}));
    address.watch(['request'], () => this.draw());
    address.watch(['step'], () => showStepStacks(report, this.chosen()));
    onWidthChange(byId('plots'), () => this.draw());
  }

  /** @param {number} service */
  requestsOf(service) {
    return this.report.data.requests.filter(request => request.service === service);
  }

  chosen() {
    return chosenRequest(this.report) || this.requestsOf(Number(this.services.options[0].value))[0];
  }

  /**
   * @param {string} section
   * @param {SlowRequest} request
   */
  choose(section, request) {
    this.report.address.go(section, requestChanges(this.report.data.requests.indexOf(request)));
  }

  /**
   * @param {Plot} plot
   * @param {SlowRequest} chosen
   */
  drawPlots(plot, chosen) {
    const [histogram, overTime] = [byId('histogram'), byId('over-time')];
    histogram.replaceChildren(latencyHistogram(plot, widthOf(histogram)));
    overTime.replaceChildren(new LatencyChart(plot, widthOf(overTime))
      .draw(this.requestsOf(chosen.service), chosen, request => this.choose(REQUESTS, request)));
  }

  /** @param {number} service */
  listRequests(service) {
    this.list.replaceChildren(...this.report.data.requests.flatMap((request, index) =>
      request.service !== service ? [] : element('option', {value: index + 1},
        `${showTime(request.time)} at ${showInstant(request.from, 1e6)}`,
        request.id && `, id ${request.id}`)));
    this.list.dataset.service = String(service);
  }

  draw() {
    const {data} = this.report, chosen = this.chosen(), service = data.services.all[chosen.service];
    this.services.value = String(chosen.service);
    byId('latencies').textContent = service.latencies;
    byId('plots').hidden = !service.plot;
    if (service.plot)
      this.drawPlots(service.plot, chosen);
    if (this.list.dataset.service !== String(chosen.service))
      this.listRequests(chosen.service);
    this.list.value = String(data.requests.indexOf(chosen) + 1);
    byId('sample').textContent = sampleInWords(service, this.requestsOf(chosen.service));
    byId('waterfall').replaceChildren(waterfallOf(this.report, chosen));
    showStepStacks(this.report, chosen);
  }
}

/**
 * @param {Report} report
 * @returns {SlowRequest|undefined}
 */
function chosenRequest({address, data}) {
  return data.requests[Number(address.get('request')) - 1];
}

/** @param {number} index */
function requestChanges(index) {
  return {request: index + 1, step: null};
}

/** @param {SlowRequest} request */
function periodOf(request) {
  return {from: request.from, to: request.from + request.time};
}

/** @param {Report} report */
function showRequests(report) {
  if (!report.data.requests.length)
    return;
  byId(REQUESTS).hidden = byId('requests-link').hidden = false;
  new RequestsView(report);
}
