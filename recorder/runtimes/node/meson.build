recorder_sources += files(
  'chain.c',
  'code.c',
  'functions.c',
  'heap.c',
  'layout.c',
  'naming.c',
  'reader.c',
)
