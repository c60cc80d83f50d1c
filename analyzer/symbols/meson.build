stage_sources += files(
  'binary.c', 'borrow.c', 'bundle.c', 'expression.c', 'fetch.c', 'go_symbols.c', 'instructions_arm64.c', 'instructions_x86.c',
  'jit.c', 'join.c', 'kernel_frames.c', 'mini_debug.c', 'objects.c', 'relevance.c',
  'rules.c', 'rust.c', 'samples.c', 'search.c', 'source.c', 'stacks.c', 'store.c', 'symbol_table.c',
  'unwind.c', 'unwind_arm64.c', 'unwind_tables.c', 'warnings.c',
)
