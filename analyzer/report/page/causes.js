// The table of all causes of waiting.

/** @param {Cause} cause */
function causeRow(cause) {
  const atLeast = cause.open ? '\u2265 ' : '';
  return [
    element('span', {}, cause.cause, cause.idle && element('span', {class: 'quiet'}, ' (idling)')),
    showCount(cause.count), atLeast + showTime(cause.longest), atLeast + showTime(cause.mean),
    showTime(cause.total), showParts(cause.wakers.filter(waker => waker.share >= 0.005)),
  ];
}

/** @param {Cause[]} causes */
function showCauses(causes) {
  const titles = ['Cause', '#Count', '#Maximum', '#Average', '#Total', 'Waited for'];
  byId('causes').append(causes.length ? table(titles, causes.map(causeRow))
    : aside('No thread in the scope was seen to wait.'));
}
