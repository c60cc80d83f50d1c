stage_sources += files(
  'activities.c', 'cascade.c', 'forest.c', 'graph.c', 'groups.c', 'idle.c', 'job_sites.c', 'jobs.c',
  'knots.c', 'retries.c', 'selection.c', 'sites.c',
)
