stage_sources += files(
  'chain.c', 'comparison.c', 'counters.c', 'edges.c', 'exchanges.c', 'finding.c', 'fixes.c',
  'knot.c', 'latency.c', 'latency_order.c',
  'limits.c', 'overheads.c', 'pacing.c', 'parts.c', 'progress.c', 'result.c', 'settings.c', 'stopped.c', 'verdict.c',
)
