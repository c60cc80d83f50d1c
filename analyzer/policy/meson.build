stage_sources += files(
  'policy.c',
)
