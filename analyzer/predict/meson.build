stage_sources += files(
  'gain.c', 'replay.c', 'what_if.c',
)
