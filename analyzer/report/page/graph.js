// The wait-for graph as Graphviz laid it out, with choosing and filtering.

const GRAPH = 'graph-section';
// A phone could fit the graph only by making its text too small to read, so there it scrolls.
const GRAPH_SCALE_OF_PHONE = 1.2;

/**
 * @param {Address} address
 * @param {SVGSVGElement} svg
 */
function steerGraph(address, svg) {
  const moved = shape('g', {class: 'moved'}, ...svg.childNodes);
  svg.append(moved);
  const steering = new Steering(svg, ({k, x, y}) =>
    address.drift(GRAPH, {view: [k, x, y].map(number => +number.toFixed(2)).join('_')}));
  steering.zoom.scaleExtent([0.25, 20]);
  address.watch(['view'], () => {
    const [scale, x, y] = address.numbers('view', 3) || [1, 0, 0], k = clamp(scale, 0.25, 20);
    moved.setAttribute('transform', `translate(${x} ${y}) scale(${k})`);
    steering.show({k, x, y});
  });
  addZoomControls(byId('graph'), byId('graph-tools'), factor => steering.scale(factor),
    () => address.go(GRAPH, {view: null}));
  onKeys(byId('graph'), {
    ArrowLeft: () => steering.pan(-40, 0), ArrowRight: () => steering.pan(40, 0),
    ArrowUp: () => steering.pan(0, -40), ArrowDown: () => steering.pan(0, 40),
  });
}

/** @param {string} source */
function drawGraph(source) {
  const parsed = new DOMParser().parseFromString(source, 'image/svg+xml').documentElement;
  const svg = /** @type {SVGSVGElement} */ (/** @type {Element} */ (document.adoptNode(parsed)));
  svg.querySelectorAll('title').forEach(title => title.remove());
  svg.querySelectorAll('.edge path').forEach(path =>
    path.before(fill(/** @type {Element} */ (path.cloneNode()), {class: 'target'})));
  const {width, height} = svg.viewBox.baseVal;
  const size = () => {
    const room = widthOf(byId('graph')), least = room < NARROW ? GRAPH_SCALE_OF_PHONE : 0;
    // Small graphs are enlarged only a little.
    const fitting = clamp(height * Math.min(room / width, 1.5), 140, 620);
    svg.style.minWidth = `${width * least}px`;
    svg.style.height = `${Math.max(fitting, height * least)}px`;
  };
  size();
  onWidthChange(byId('graph'), size);
  return byId('graph').appendChild(svg);
}

/**
 * @param {Address} address
 * @param {string} id
 * @param {string} name
 * @param {boolean} inKnot
 */
function makeChoosable(address, id, name, inKnot) {
  // Without Graphviz, buttons stand in for the drawing.
  const part = document.getElementById(id) ||
    byId('graph').appendChild(element('button', {id, class: 'plain'}, name));
  const choose = () => address.go(GRAPH, {part: id});
  fill(part, {tabindex: 0, role: 'button', 'aria-label': name + (inKnot ? ', in the knot' : '')});
  part.classList.toggle('knot', inKnot);
  part.addEventListener('click', choose);
  onKeys(part, {Enter: choose, ' ': choose});
  return part;
}

/** @param {Report} report */
function filterByWeight({address, data: {graph}}) {
  const weights = [...new Set(graph.edges.map(edge => edge.weight))].sort((a, b) => a - b);
  const slider = /** @type {HTMLInputElement} */ (byId('weight'));
  const apply = () => {
    slider.value = String((address.numbers('weight', 1) || [0])[0]);
    const least = weights[slider.valueAsNumber] || 0;
    const kept = graph.edges.filter(edge => edge.weight >= least);
    for (const edge of graph.edges)
      byId(`e${edge.id}`).classList.toggle('filtered', !kept.includes(edge));
    for (const {id, knot} of graph.vertices)
      byId(`v${id}`).classList.toggle('filtered', slider.valueAsNumber > 0 && !knot &&
        !kept.some(edge => edge.from === id || edge.to === id));
    const undrawn = graph.left_out ? `; ${showCount(graph.left_out)} more are not drawn` : '';
    byId('weight-words').textContent =
      `${showTime(least)}: ${kept.length} of ${counted(graph.edges.length, 'arrow')}${undrawn}`;
    slider.setAttribute('aria-valuetext', showTime(least));
  };
  slider.max = String(Math.max(weights.length - 1, 0));
  slider.addEventListener('input', () =>
    address.drift(GRAPH, {weight: slider.valueAsNumber || null}));
  address.watch(['weight'], apply);
}

/** @param {Report} report */
function offerDetails(report) {
  const {address, data: {graph}} = report;
  /** @param {number} id */
  const vertexOf = id => graph.vertices.filter(vertex => vertex.id === id)[0];
  const edges = graph.edges.map(edge => {
    const from = vertexOf(edge.from), to = vertexOf(edge.to);
    return {details: () => edgeDetails(report, edge, from, to),
      part: makeChoosable(address, `e${edge.id}`, `${from.name} waits for ${to.name}`, edge.knot)};
  });
  const choices = [...edges, ...graph.vertices.map(vertex => ({details: () => vertexDetails(vertex),
    part: makeChoosable(address, `v${vertex.id}`, vertex.name, vertex.knot)}))];
  address.watch(['part'], () => {
    const chosen = choices.find(({part}) => part.id === address.get('part')) || choices[0];
    choices.forEach(({part}) => part.classList.toggle('chosen', part === chosen.part));
    byId('details').replaceChildren(...chosen.details());
  });
}

/** @param {Report} report */
function showGraph(report) {
  const graph = report.data.graph;
  if (!graph.vertices.length) {
    byId('graph-tools').hidden = byId('graph').hidden = true;
    byId('details').append(aside('There are no waits to draw.'));
    return;
  }
  if (graph.svg)
    steerGraph(report.address, drawGraph(graph.svg));
  else
    byId('graph').before(aside('Graphviz could not be run, so this is only a list.'));
  offerDetails(report);
  filterByWeight(report);
}
