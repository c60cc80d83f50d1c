// Fills the page.

/** @param {Address} address */
function followTheme(address) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = () => address.get('theme') ? address.get('theme') === 'dark' : system.matches;
  const apply = () => document.documentElement.classList.toggle('dark', isDark());
  address.watch(['theme'], apply);
  system.addEventListener('change', apply);
  byId('theme').addEventListener('click', () => address.go('top',
    {theme: isDark() !== system.matches ? null : isDark() ? 'light' : 'dark'}));
}

/**
 * A plain link to a section would replace the whole fragment.
 * @param {Address} address
 */
function keepStateInLinks(address) {
  for (const link of document.querySelectorAll('nav a'))
    link.addEventListener('click', event => {
      event.preventDefault();
      address.jump((link.getAttribute('href') || '').replace('#in=', ''), {});
    });
}

/** @param {Data} data */
function showHeading(data) {
  document.title = `whywait: ${data.subject}`;
  const all = data.clocks ? 'these hosts' : 'this machine';
  byId('subject').textContent = `What limits ${data.subject === 'everything' ? all : data.subject}`;
  byId('conditions').textContent = [data.conditions, data.throughput,
    data.kernel && `Linux ${data.kernel}`].filter(Boolean).join(', ');
  document.querySelectorAll('.clocks').forEach(note => { note.textContent = data.clocks; });
  byId('footer').textContent = `Made by whywait ${data.version}.`;
}

/** @param {Report} report */
function showReport(report) {
  const {address, data} = report;
  followTheme(address);
  keepStateInLinks(address);
  showHeading(data);
  showFindings(report);
  showServices(report);
  document.querySelectorAll('.finding')[0].classList.add('leads');
  showRequests(report);
  showGraph(report);
  showTimeline(report);
  showFlame(report, 'path-flame', 'Code on the critical path',
    'Where the time goes that progress depends on. Callers are above, the kernel is in italics, ' +
    'and choosing a frame zooms in.', data.flames[0]);
  showFlame(report, 'waits-flame', 'All time off the CPU',
    'Summed over the threads in scope. Idle threads and victims are large here, and are not ' +
    'what to mend.', data.flames[1]);
  showCauses(data.causes);
  if (address.get('in'))
    address.reveal();
}

showReport(new Report(JSON.parse(byId('data').textContent || '')));
