stage_sources += files(
  'causes.c', 'holders.c', 'neighbour.c', 'percentiles.c', 'ranking.c', 'stalls.c',
  'tail.c', 'turns.c',
)
