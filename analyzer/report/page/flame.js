// A flame graph, callers above callees, with zoom and search.

/**
 * @typedef {{name: string, kind: string, total: number, parent: ?FlameNode,
 *   children: FlameNode[], depth: number}} FlameNode
 */

const FRAME_HEIGHT = 20;
const LEAST_FRAME_SHARE = 0.002;

/**
 * @param {Report} report
 * @param {Flame} flame
 */
function flameNodes(report, flame) {
  /** @type {FlameNode[]} */
  const nodes = [];
  for (const [above, name, kind, total] of flame.nodes) {
    const parent = above < 0 ? null : nodes[above];
    const node = {name: report.text(name), kind: ['label', 'user', 'kernel'][kind], total, parent,
      children: [], depth: parent ? parent.depth + 1 : 0};
    nodes.push(node);
    if (parent)
      parent.children.push(node);
  }
  nodes.forEach(node => node.children.sort((a, b) => b.total - a.total));
  return nodes;
}

/**
 * Time within a match counts once, however many of its frames match.
 * @param {FlameNode} node
 * @param {(node: FlameNode) => boolean} matches
 * @returns {number}
 */
function matchedTime(node, matches) {
  return matches(node) ? node.total
    : node.children.reduce((sum, child) => sum + matchedTime(child, matches), 0);
}

class FlameView {
  /**
   * @param {Address} address
   * @param {string} id Of its section. It is also the key of its zoom.
   * @param {FlameNode[]} nodes
   */
  constructor(address, id, nodes) {
    this.address = address;
    this.id = id;
    this.nodes = nodes;
    this.root = this.zoomed = this.current = nodes[0];
    /** @type {Map<FlameNode, HTMLElement>} */
    this.buttons = new Map();
    this.frames = element('div', {});
    this.readout = element('p', {class: 'readout'});
    this.found = element('output', {class: 'quiet'});
    this.search = element('input', {type: 'search', placeholder: 'Search', 'aria-label': 'Search'});
    this.search.addEventListener('input', () =>
      address.drift(id, {[`${id}-search`]: this.search.value || null}));
    onKeys(this.frames, {
      ArrowUp: () => this.moveTo(this.current.parent),
      ArrowDown: () => this.moveTo(this.current.children.find(child => this.buttons.has(child))),
      ArrowLeft: () => this.moveAlong(-1),
      ArrowRight: () => this.moveAlong(1),
      Escape: () => this.zoomTo(this.root),
    });
    address.watch([id], () => {
      this.zoomed = nodes[Number(address.get(id))] || this.root;
      this.draw();
    });
    address.watch([`${id}-search`], () => {
      this.search.value = address.get(`${id}-search`) || '';
      this.markMatches();
    });
  }

  /** @param {FlameNode} node */
  describe(node) {
    return `${node.name}${node.kind === 'kernel' ? ' (kernel)' : ''}: ${showTime(node.total)}, ` +
      `${showShare(node.total / this.root.total)} of all`;
  }

  /**
   * @param {FlameNode} node
   * @param {number} left As a share of the width.
   * @param {number} width
   */
  addButton(node, left, width) {
    const frame = element('button', {
      type: 'button', 'aria-label': this.describe(node), title: this.describe(node),
      class: `${node.kind} ${node.depth < this.zoomed.depth ? 'above' : ''}`,
      tabindex: node === this.zoomed ? 0 : -1,
      style: `left: ${100 * left}%; width: ${100 * width}%; top: ${node.depth * FRAME_HEIGHT}px`,
    }, width > 0.02 && node.name);
    frame.addEventListener('click', () => this.zoomTo(
      node.parent && !node.parent.children.includes(node) ? node.parent : node));
    frame.addEventListener('focus', () => { this.current = node; });
    for (const event of ['focus', 'pointerenter'])
      frame.addEventListener(event, () => { this.readout.textContent = this.describe(node); });
    this.buttons.set(node, frame);
  }

  /**
   * @param {FlameNode} node
   * @param {number} left
   */
  addSubtree(node, left) {
    this.addButton(node, left, node.total / this.zoomed.total);
    const least = LEAST_FRAME_SHARE * this.zoomed.total;
    const wide = node.children.filter(child => child.total >= least);
    for (const child of wide) {
      this.addSubtree(child, left);
      left += child.total / this.zoomed.total;
    }
    const narrow = node.children.slice(wide.length);
    const total = narrow.reduce((sum, child) => sum + child.total, 0);
    if (total >= 0.02 * this.zoomed.total)
      this.addButton({name: `${counted(narrow.length, 'frame')} too narrow to draw`, kind: 'label',
        total, parent: node, children: narrow, depth: node.depth + 1}, left,
      total / this.zoomed.total);
  }

  draw() {
    this.buttons.clear();
    for (let node = this.zoomed.parent; node; node = node.parent)
      this.addButton(node, 0, 1);
    this.addSubtree(this.zoomed, 0);
    const depth = Math.max(...[...this.buttons.keys()].map(node => node.depth));
    this.frames.style.height = `${(depth + 1) * FRAME_HEIGHT}px`;
    this.frames.replaceChildren(...this.buttons.values());
    this.markMatches();
  }

  markMatches() {
    const wanted = this.search.value.toLowerCase();
    /** @param {FlameNode} node */
    const matches = node => wanted !== '' && node.name.toLowerCase().includes(wanted);
    this.buttons.forEach((frame, node) => frame.classList.toggle('match', matches(node)));
    this.found.textContent =
      wanted && `Matches ${showShare(matchedTime(this.root, matches) / this.root.total)} of all`;
  }

  /** @param {FlameNode} node */
  zoomTo(node) {
    this.address.go(this.id, {[this.id]: this.nodes.indexOf(node) || null});
    this.moveTo(node);
  }

  /** @param {?FlameNode|undefined} node */
  moveTo(node) {
    const frame = node && this.buttons.get(node);
    if (frame)
      frame.focus();
  }

  /** @param {number} step */
  moveAlong(step) {
    const level = [...this.buttons.keys()].filter(node => node.depth === this.current.depth);
    this.moveTo(level[level.indexOf(this.current) + step]);
  }
}

/**
 * @param {Report} report
 * @param {string} id
 * @param {string} title
 * @param {string} meaning
 * @param {Flame} flame
 */
function showFlame(report, id, title, meaning, flame) {
  const cut = flame.cutoff ? ` Frames of ${showTime(flame.cutoff)} or less are left out.` : '';
  const section = byId('flames').appendChild(
    element('section', {id}, element('h2', {}, title), aside(meaning + cut)));
  if (!flame.nodes.length) {
    section.append(element('div', {class: 'panel'}, aside('This recording has none.')));
    return;
  }
  const view = new FlameView(report.address, id, flameNodes(report, flame));
  const reset = button('Show all', () => view.zoomTo(view.root));
  section.append(element('div', {class: 'tools'}, view.search, reset, view.found),
    element('div', {class: 'flame panel', role: 'group',
      'aria-label': `${title}. Arrow keys move, Enter zooms, Escape shows all.`}, view.frames),
    view.readout);
}
