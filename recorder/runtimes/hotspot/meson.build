recorder_sources += files(
  'activity.c', 'blobs.c', 'fields.c', 'holders.c', 'layout.c', 'methods.c', 'oops.c',
  'origins.c', 'reader.c', 'scopes.c', 'search.c', 'sites.c', 'threads.c', 'vm.c', 'walk.c',
  'x86.c',
)
