recorder_sources = files(
  'budget.c', 'capture.c', 'check.c', 'command.c', 'config.c', 'drain.c', 'folder.c', 'instance.c',
  'main.c', 'meta.c', 'owner.c', 'probes.c', 'session.c', 'signals.c', 'status.c', 'target.c',
  'tasks.c',
)

# No analysis library, so that the recorder can go alone onto a production host.
recorder_needs = [
  common, zstd, traceevent,
  dependency('libtracefs', include_type: 'system'),
  dependency('threads'),
]
