// Pans and zooms a drawing, by pointer and by keyboard.

const ZOOM_STEP = 1.3;

/** The part of a drawing that shows. */
class Viewport {
  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    const {x, y, width, height} = svg.viewBox.baseVal;
    this.svg = svg;
    this.whole = {x, y, width, height};
    this.view = {...this.whole};
  }

  /** @param {{x: number, y: number, width: number, height: number}} view */
  show(view) {
    this.view = view;
    this.svg.setAttribute('viewBox', `${view.x} ${view.y} ${view.width} ${view.height}`);
  }

  toDrawing() {
    return (this.svg.getScreenCTM() || new DOMMatrix()).inverse();
  }

  /**
   * @param {number} right In pixels.
   * @param {number} down
   */
  pan(right, down) {
    const scale = this.toDrawing().a;
    this.show({...this.view, x: this.view.x + right * scale, y: this.view.y + down * scale});
  }

  /**
   * @param {number} factor
   * @param {{x: number, y: number}} [still] The point that stays in place.
   */
  zoom(factor, still) {
    const {x, y, width, height} = this.view;
    const at = still || {x: x + width / 2, y: y + height / 2};
    const by = clamp(width / factor, this.whole.width / 20, this.whole.width * 4) / width;
    this.show({x: at.x + (x - at.x) * by, y: at.y + (y - at.y) * by,
      width: width * by, height: height * by});
  }
}

/** @param {Viewport} viewport */
function steerByPointer(viewport) {
  const svg = viewport.svg;
  let last = {x: 0, y: 0};
  svg.addEventListener('pointerdown', event => { last = event; });
  svg.addEventListener('pointermove', event => {
    const right = last.x - event.x, down = last.y - event.y;
    // A capture would take the click from the edge below, so only a real drag makes one.
    if (event.buttons !== 1 ||
        (!svg.hasPointerCapture(event.pointerId) && Math.hypot(right, down) < 4))
      return;
    svg.setPointerCapture(event.pointerId);
    viewport.pan(right, down);
    last = event;
  });
  // A plain wheel must go on scrolling the page. Pinching arrives with Ctrl.
  svg.addEventListener('wheel', event => {
    if (!event.ctrlKey)
      return;
    event.preventDefault();
    viewport.zoom(ZOOM_STEP ** -clamp(event.deltaY / 50, -1, 1),
      new DOMPoint(event.x, event.y).matrixTransform(viewport.toDrawing()));
  }, {passive: false});
}

/** @param {SVGSVGElement} svg */
function makeSteerable(svg) {
  const viewport = new Viewport(svg);
  const zoomIn = () => viewport.zoom(ZOOM_STEP), zoomOut = () => viewport.zoom(1 / ZOOM_STEP);
  const fit = () => viewport.show(viewport.whole);
  steerByPointer(viewport);
  byId('zoom-in').addEventListener('click', zoomIn);
  byId('zoom-out').addEventListener('click', zoomOut);
  byId('zoom-fit').addEventListener('click', fit);
  onKeys(byId('graph'), {
    '+': zoomIn, '=': zoomIn, '-': zoomOut, '0': fit,
    ArrowLeft: () => viewport.pan(-40, 0), ArrowRight: () => viewport.pan(40, 0),
    ArrowUp: () => viewport.pan(0, -40), ArrowDown: () => viewport.pan(0, 40),
  });
}
