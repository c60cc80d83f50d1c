stage_sources += files(
  'backlog.c', 'causes.c', 'classify.c', 'far_ends.c', 'inference.c', 'interpreted.c', 'kinds.c', 'locks.c', 'peers.c', 'places.c', 'rules.c',
  'sample_index.c', 'sites.c', 'table.c', 'visits.c',
)
