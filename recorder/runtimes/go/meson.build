recorder_sources += files(
  'build.c', 'facts.c', 'flow.c', 'goroutine.c', 'holders.c', 'hot_set.c', 'layout.c',
  'operations.c', 'reader.c', 'roles.c', 'samples.c', 'sites.c', 'traces.c', 'unwind.c', 'x86.c',
)
