// Quantities as people read them.

/** @param {number} ns */
function showTime(ns) {
  const power = Math.min(Math.max(Math.floor(Math.log10(ns / 0.9995 || 1) / 3), 0), 3);
  const value = ns / 1000 ** power;
  const figure = value.toFixed(power === 3 || (power && value < 10) ? 1 : 0);
  return ns ? `${figure}\u00a0${['ns', '\u00b5s', 'ms', 's'][power]}` : '0';
}

/** @param {number} count */
function showCount(count) {
  return Math.round(count).toLocaleString('en');
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${showCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} share */
function showShare(share) {
  return share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`;
}

/** @param {Part[]} parts */
function showParts(parts) {
  return parts.map(part => `${part.name} ${showShare(part.share)}`).join(', ');
}

/**
 * In seconds from the start, with enough digits to tell instants apart that are so far apart.
 * @param {number} ns
 * @param {number} apart
 */
function showInstant(ns, apart) {
  return `${(ns / 1e9).toFixed(clamp(Math.ceil(9 - Math.log10(apart || 1)), 0, 9))}\u00a0s`;
}

/**
 * The multiples of a round step within a period.
 * @param {Period} period
 * @param {number} most
 */
function roundInstants(period, most) {
  const rough = (period.to - period.from) / Math.max(most, 1);
  const power = 10 ** Math.floor(Math.log10(rough || 1));
  const step = power * ([1, 2, 5].find(factor => power * factor >= rough) || 10);
  const ticks = [];
  for (let at = Math.ceil(period.from / step); at * step < period.to; at++)
    ticks.push({ns: at * step, label: showInstant(at * step, step)});
  return ticks;
}
