// The wait-for graph as Graphviz laid it out, with choosing and filtering.

/** @param {string} source */
function drawGraph(source) {
  const parsed = new DOMParser().parseFromString(source, 'image/svg+xml').documentElement;
  const svg = /** @type {SVGSVGElement} */ (/** @type {Element} */ (document.adoptNode(parsed)));
  svg.querySelectorAll('title').forEach(title => title.remove());
  svg.querySelectorAll('.edge path').forEach(path =>
    path.before(fill(/** @type {Element} */ (path.cloneNode()), {class: 'target'})));
  // Small graphs are enlarged only a little.
  const {width, height} = svg.viewBox.baseVal;
  const scale = Math.min(1.5, byId('graph').clientWidth / width);
  svg.style.height = `${clamp(height * scale, 140, 620)}px`;
  byId('graph').append(svg);
  makeSteerable(svg);
}

/**
 * @param {string} id
 * @param {string} name
 * @param {boolean} inKnot
 * @param {() => HTMLElement[]} details
 */
function makeChoosable(id, name, inKnot, details) {
  // Without Graphviz, buttons stand in for the drawing.
  const part = document.getElementById(id) ||
    byId('graph').appendChild(element('button', {id}, name));
  const choose = () => {
    document.querySelectorAll('.chosen').forEach(other => other.classList.remove('chosen'));
    part.classList.add('chosen');
    byId('details').replaceChildren(...details());
  };
  fill(part, {tabindex: 0, role: 'button', 'aria-label': name + (inKnot ? ', in the knot' : '')});
  part.classList.toggle('knot', inKnot);
  part.addEventListener('click', choose);
  onKeys(part, {Enter: choose, ' ': choose});
  return choose;
}

/** @param {Graph} graph */
function filterByWeight(graph) {
  const weights = [...new Set(graph.edges.map(edge => edge.weight))].sort((a, b) => a - b);
  const slider = /** @type {HTMLInputElement} */ (byId('weight'));
  const apply = () => {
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
  slider.addEventListener('input', apply);
  apply();
}

/** @param {Graph} graph */
function showGraph(graph) {
  if (!graph.vertices.length) {
    byId('graph-tools').hidden = byId('graph').hidden = true;
    byId('details').append(aside('There are no waits to draw.'));
    return;
  }
  if (graph.svg)
    drawGraph(graph.svg);
  else
    byId('graph').before(aside('Graphviz could not be run, so this is only a list.'));
  /** @param {number} id */
  const vertexOf = id => graph.vertices.filter(vertex => vertex.id === id)[0];
  const edges = graph.edges.map(edge => {
    const from = vertexOf(edge.from), to = vertexOf(edge.to);
    return makeChoosable(`e${edge.id}`, `${from.name} waits for ${to.name}`, edge.knot,
      () => edgeDetails(edge, from, to));
  });
  const vertices = graph.vertices.map(vertex =>
    makeChoosable(`v${vertex.id}`, vertex.name, vertex.knot, () => vertexDetails(vertex)));
  filterByWeight(graph);
  (edges[0] || vertices[0])();
}
