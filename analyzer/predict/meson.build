stage_sources += files(
  'crew.c', 'gain.c', 'replay.c', 'room.c', 'what_if.c',
)
