stage_sources += files(
  'affinity.c', 'cascade.c', 'cgroup_limits.c', 'forest.c', 'graph.c', 'groups.c', 'idle.c', 'job_sites.c', 'jobs.c', 'knots.c',
  'labels.c', 'selection.c',
)
