// Builds elements. Every string becomes a text node or an attribute, and never markup.

/** @typedef {Node|string|false|null} Child Empty ones are left out. */
/** @typedef {Record<string, string|number>} Attributes */

const NARROW = 640;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes))
    node.setAttribute(name, String(value));
  for (const child of children)
    if (child)
      node.append(child);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function element(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, ...children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function shape(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, ...children);
}

/** @param {string} text */
function aside(text) {
  return element('p', {class: 'quiet'}, text);
}

/**
 * @param {string[]} titles A title that starts with # heads a column of figures.
 * @param {Child[][]} rows
 */
function table(titles, rows) {
  const looks = titles.map(title => ({class: title[0] === '#' ? 'figure' : ''}));
  const head = titles.map((title, i) => element('th', looks[i], title.replace('#', '')));
  const body = rows.map(row =>
    element('tr', {}, ...row.map((cell, i) => element('td', looks[i], cell))));
  return element('table', {}, element('thead', {}, element('tr', {}, ...head)),
    element('tbody', {}, ...body));
}

/**
 * @param {HTMLElement|SVGElement} node
 * @param {Record<string, () => void>} actions By the name of the key.
 */
function onKeys(node, actions) {
  node.addEventListener('keydown', event => {
    const press = /** @type {KeyboardEvent} */ (event);
    if (press.ctrlKey || press.metaKey || press.altKey || !(press.key in actions))
      return;
    event.preventDefault();
    actions[press.key]();
  });
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.max(Math.min(value, most), least);
}

/**
 * @param {string} label
 * @param {() => void} act
 * @param {Attributes} [attributes]
 */
function button(label, act, attributes) {
  const made = element('button', {type: 'button', class: 'plain', ...attributes}, label);
  made.addEventListener('click', act);
  return made;
}

/**
 * Pictures are drawn at their true size, so that their text is as large on a phone as anywhere.
 * @param {HTMLElement} node
 * @param {() => void} redraw
 */
function onWidthChange(node, redraw) {
  let width = node.clientWidth;
  addEventListener('resize', () => {
    if (node.clientWidth === width)
      return;
    width = node.clientWidth;
    redraw();
  });
}

/**
 * @param {string} text
 * @param {number} width In pixels, at the size of the pictures' text.
 */
function cutToWidth(text, width) {
  const letters = [...text], most = Math.floor(width / 6.6);
  return letters.length <= most ? text
    : `${letters.slice(0, Math.max(most - 1, 0)).join('')}\u2026`;
}

/**
 * A window that is hidden or being printed may have no width at all.
 * @param {HTMLElement} node
 */
function widthOf(node) {
  return Math.max(node.clientWidth, 240);
}
