stage_sources += files(
  'causes.c', 'holders.c', 'neighbour.c', 'percentiles.c', 'stalls.c', 'tail.c', 'turns.c',
)
