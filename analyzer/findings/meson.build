stage_sources += files(
  'comparison.c', 'counters.c', 'edges.c', 'finding.c', 'knot.c', 'latency.c', 'latency_order.c',
  'limits.c', 'pacing.c', 'progress.c', 'result.c', 'stopped.c', 'verdict.c',
)
