recorder_sources += files(
  'code.c', 'gil.c', 'layout.c', 'lines.c', 'objects.c', 'reader.c', 'stack.c', 'threads.c',
  'walk.c',
)
