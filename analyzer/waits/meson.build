stage_sources += files(
  'causes.c', 'classify.c', 'inference.c', 'kinds.c', 'locks.c', 'places.c', 'rules.c',
  'sample_index.c', 'sites.c', 'table.c', 'visits.c',
)
