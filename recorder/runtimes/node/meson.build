recorder_sources += files(
  'blocked.c',
  'chain.c',
  'code.c',
  'functions.c',
  'heap.c',
  'layout.c',
  'libuv.c',
  'loaded.c',
  'naming.c',
  'pool.c',
  'reader.c',
  'waiters.c',
)
