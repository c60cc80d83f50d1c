stage_sources += files(
  'charge.c', 'comparison.c', 'counters.c', 'coverage.c', 'devices.c', 'diagnose.c', 'finding.c',
  'flow_knot.c', 'flows.c', 'gain.c', 'gaps.c', 'habits.c', 'hot.c', 'items.c', 'latency.c',
  'latency_order.c', 'latency_waits.c', 'ledger.c', 'links.c', 'location.c', 'next_step.c',
  'notes.c', 'path.c', 'phases.c', 'progress.c', 'replay.c', 'result.c', 'route.c', 'steps.c',
  'stopped.c', 'verdict.c', 'waits.c', 'what_if.c', 'wording.c',
)
