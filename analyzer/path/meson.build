stage_sources += files(
  'census.c', 'costs.c', 'dependencies.c', 'flows.c', 'idling.c', 'phases.c', 'route.c', 'walk.c',
)
