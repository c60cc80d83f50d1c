// Pans and zooms a picture: by mouse and touch through d3-zoom, and by keys and buttons.

/** @typedef {{k: number, x: number, y: number}} Transform */

const ZOOM_STEP = 1.5;

/**
 * A plain wheel and a single finger must go on scrolling the page. A touchpad's pinch has Ctrl.
 * @param {WheelEvent & TouchEvent} event
 */
function isSteering(event) {
  if (event.type === 'wheel')
    return event.ctrlKey || event.metaKey;
  return event.type === 'touchstart' ? event.touches.length > 1 : !event.button;
}

class Steering {
  /**
   * @param {Element} node
   * @param {(transform: Transform) => void} steer Called when the user has moved the picture.
   */
  constructor(node, steer) {
    this.d3 = /** @type {any} */ (window).d3;
    this.node = this.d3.select(node);
    this.isShowing = false;
    this.zoom = this.d3.zoom().filter(isSteering).duration(0).clickDistance(4)
      .wheelDelta((/** @type {WheelEvent} */ event) =>
        -clamp(event.deltaY / (event.deltaMode ? 3 : 40), -1, 1) * Math.log2(ZOOM_STEP))
      .on('zoom', (/** @type {{transform: Transform}} */ event) =>
        this.isShowing || steer(event.transform));
    this.node.call(this.zoom);
  }

  /**
   * Tells it where the picture is, when something else has moved it.
   * @param {Transform} transform
   */
  show({k, x, y}) {
    this.isShowing = true;
    this.zoom.transform(this.node, this.d3.zoomIdentity.translate(x, y).scale(k));
    this.isShowing = false;
  }

  /**
   * @param {number} factor
   * @param {number[]} [still] The point that stays in place.
   */
  scale(factor, still) {
    this.zoom.scaleBy(this.node, factor, still);
  }

  /**
   * @param {number} right In pixels.
   * @param {number} down
   */
  pan(right, down) {
    const {k} = this.d3.zoomTransform(this.node.node());
    this.zoom.translateBy(this.node, -right / k, -down / k);
  }
}

/**
 * @param {HTMLElement} picture
 * @param {HTMLElement} tools
 * @param {(factor: number) => void} scale
 * @param {() => void} fit
 */
function addZoomControls(picture, tools, scale, fit) {
  const zoomIn = () => scale(ZOOM_STEP), zoomOut = () => scale(1 / ZOOM_STEP);
  tools.prepend(button('+', zoomIn, {'aria-label': 'Zoom in'}),
    button('\u2212', zoomOut, {'aria-label': 'Zoom out'}),
    button('Fit', fit, {'aria-label': 'Fit all'}));
  onKeys(picture, {'+': zoomIn, '=': zoomIn, '-': zoomOut, '0': fit});
}
