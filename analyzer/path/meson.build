stage_sources += files(
  'census.c', 'costs.c', 'dependencies.c', 'flows.c', 'phases.c', 'route.c', 'walk.c',
)
