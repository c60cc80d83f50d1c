stage_sources += files(
  'binary.c', 'bundle.c', 'expression.c', 'fetch.c', 'go_symbols.c', 'instructions.c',
  'jit.c', 'join.c', 'kernel_frames.c', 'mini_debug.c', 'objects.c', 'relevance.c',
  'rules.c', 'rust.c', 'samples.c', 'search.c', 'source.c', 'stacks.c', 'store.c', 'symbol_table.c',
  'unwind.c', 'unwind_tables.c', 'warnings.c',
)
