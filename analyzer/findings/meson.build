stage_sources += files(
  'chain.c', 'comparison.c', 'counters.c', 'edges.c', 'finding.c', 'fixes.c',
  'knot.c', 'latency.c', 'latency_order.c',
  'limits.c', 'pacing.c', 'progress.c', 'result.c', 'settings.c', 'stopped.c', 'verdict.c',
)
