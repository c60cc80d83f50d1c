common_sources = files(
  'calls.c', 'cpu_list.c', 'draft.c', 'error.c', 'facts.c', 'fields.c', 'files.c', 'go_table.c',
  'heap.c', 'kernel_names.c', 'keys.c',
  'map.c', 'memory.c', 'names.c', 'options.c', 'parallel.c', 'section.c', 'tally.c', 'text.c',
  'thread_name.c', 'units.c',
)

common_needs = [dependency('zlib', static: static), dependency('threads'), cc.find_library('m')]
common = declare_dependency(
  link_with: static_library('common', common_sources,
    include_directories: root, dependencies: common_needs),
  include_directories: root,
  dependencies: common_needs,
)
