stage_sources += files(
  'costs.c', 'dependencies.c', 'flows.c', 'phases.c', 'route.c', 'walk.c',
)
