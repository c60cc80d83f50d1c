// The state of the view, kept in the URL's fragment. The parts of the page change it, and draw
// themselves from it, so a link, a reload and the back button all take the same way.

/** @typedef {Record<string, string|number|null>} Changes Null gives a key its default. */

const SETTLING_MS = 300;

class Address {
  constructor() {
    this.state = new URLSearchParams(location.hash.slice(1));
    /** @type {{keys: string[], seen: string, apply: () => void}[]} */
    this.watchers = [];
    this.timer = 0;
    addEventListener('popstate', () => {
      this.cancel();
      this.state = new URLSearchParams(location.hash.slice(1));
      this.notify();
      this.reveal();
    });
  }

  /** @param {string} key */
  get(key) {
    return this.state.get(key);
  }

  /**
   * A fragment may have been cut short or edited, so anything but so many numbers gives null.
   * @param {string} key
   * @param {number} count
   */
  numbers(key, count) {
    const numbers = (this.get(key) || '').split('_').map(parseFloat);
    return numbers.length === count && numbers.every(Number.isFinite) ? numbers : null;
  }

  /**
   * Calls apply now, and whenever one of the keys changes.
   * @param {string[]} keys
   * @param {() => void} apply
   */
  watch(keys, apply) {
    this.watchers.push({keys, seen: this.valuesOf(keys), apply});
    apply();
  }

  /** @param {string[]} keys */
  valuesOf(keys) {
    return JSON.stringify(keys.map(key => this.get(key)));
  }

  notify() {
    for (const watcher of this.watchers) {
      const before = watcher.seen;
      watcher.seen = this.valuesOf(watcher.keys);
      if (watcher.seen !== before)
        watcher.apply();
    }
  }

  /**
   * @param {string} section The id of the one that a link should open at.
   * @param {Changes} changes
   */
  change(section, changes) {
    for (const [key, value] of Object.entries({...changes, in: section})) {
      if (value === null)
        this.state.delete(key);
      else
        this.state.set(key, String(value));
    }
    this.notify();
  }

  cancel() {
    clearTimeout(this.timer);
    this.timer = 0;
  }

  write() {
    this.cancel();
    if (location.hash !== `#${this.state}`)
      history.pushState(null, '', `#${this.state}`);
  }

  /**
   * A choice, which is one step of the history.
   * @param {string} section
   * @param {Changes} changes
   */
  go(section, changes) {
    if (this.timer)
      this.write();
    this.change(section, changes);
    this.write();
  }

  /**
   * One of a run of small changes. They make one step, once they stop.
   * @param {string} section
   * @param {Changes} changes
   */
  drift(section, changes) {
    this.change(section, changes);
    this.cancel();
    this.timer = setTimeout(() => this.write(), SETTLING_MS);
  }

  /**
   * A choice that is shown elsewhere on the page.
   * @param {string} section
   * @param {Changes} changes
   */
  jump(section, changes) {
    this.go(section, changes);
    this.reveal();
  }

  reveal() {
    const section = document.getElementById(this.get('in') || 'top');
    if (section)
      section.scrollIntoView();
  }

  /**
   * Keeps whether a card is unfolded, and each fold within it.
   * @param {HTMLDetailsElement} card As it is by default.
   */
  keepFolds(card) {
    this.keepFold(card.id, card.id, card);
    card.querySelectorAll('details').forEach((fold, index) =>
      this.keepFold(card.id, `${card.id}.${index + 1}`, fold));
    return card;
  }

  /**
   * @param {string} section
   * @param {string} key
   * @param {HTMLDetailsElement} fold
   */
  keepFold(section, key, fold) {
    const usually = fold.open;
    const isWanted = () => this.get(key) === null ? usually : this.get(key) === 'open';
    this.watch([key], () => { fold.open = isWanted(); });
    fold.addEventListener('toggle', () => {
      const word = fold.open ? 'open' : 'shut';
      if (fold.open !== isWanted())
        this.go(section, {[key]: fold.open === usually ? null : word});
    });
  }
}
