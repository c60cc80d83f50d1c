stage_sources += files(
  'chain.c', 'comparison.c', 'counters.c', 'edges.c', 'exchanges.c', 'finding.c', 'fixes.c',
  'holding.c',
  'grounds.c', 'knot.c', 'latency.c', 'latency_order.c', 'legs.c', 'limits.c', 'overheads.c', 'pacing.c',
  'parts.c', 'progress.c', 'restarts.c', 'result.c', 'services.c', 'settings.c', 'slow_cause.c', 'slowest.c',
  'standstill.c', 'stopped.c', 'stuck.c', 'stuck_tasks.c', 'tasks.c', 'verdict.c',
)
