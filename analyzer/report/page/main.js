// Fills the page.

function followTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const looks = document.documentElement.classList;
  looks.toggle('dark', system.matches);
  system.addEventListener('change', () => looks.toggle('dark', system.matches));
  byId('theme').addEventListener('click', () => looks.toggle('dark'));
}

/** @param {Data} data */
function showReport(data) {
  document.title = `whywait: ${data.subject}`;
  byId('subject').textContent =
    `What limits ${data.subject === 'everything' ? 'this machine' : data.subject}`;
  byId('conditions').textContent = data.conditions + (data.kernel ? `, Linux ${data.kernel}` : '');
  byId('footer').textContent = `Made by whywait ${data.version}.`;
  showFindings(data);
  showServices(data);
  const first = document.querySelector('.finding');
  if (first)
    first.classList.add('leads');
  showGraph(data.graph);
  showTimeline(data.chart);
  showFlame('path-flame', 'Code on the critical path',
    'Where the time goes that progress depends on. Callers are above, the kernel is in italics, ' +
    'and choosing a frame zooms in.', data.flames[0]);
  showFlame('waits-flame', 'All time off the CPU',
    'Summed over the threads in scope. Idle threads and victims are large here, and are not ' +
    'what to mend.', data.flames[1]);
  showCauses(data.causes);
}

followTheme();
showReport(JSON.parse(byId('data').textContent || ''));
