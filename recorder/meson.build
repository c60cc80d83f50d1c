recorder_sources = files(
  'budget.c', 'capture.c', 'check.c', 'command.c', 'config.c', 'cpus.c', 'devices.c', 'drain.c',
  'escort.c', 'folder.c', 'meta.c', 'occupant.c', 'owner.c', 'packer.c', 'session.c', 'signals.c',
  'source.c', 'status.c', 'steal.c', 'supervisor.c', 'target.c', 'tasks.c', 'volume.c',
  'hosts/agent.c', 'hosts/channel.c', 'hosts/controller.c', 'hosts/copy.c', 'hosts/fleet.c',
  'hosts/host.c', 'hosts/plan.c', 'hosts/receiver.c', 'hosts/relay.c', 'hosts/sender.c',
  'hosts/ssh.c',
  'marks/finder.c', 'marks/log.c', 'marks/marks.c', 'marks/ring.c',
  'ring/history.c', 'ring/save.c', 'ring/shelf.c',
  'sampler/build_id.c', 'sampler/bundle.c', 'sampler/cgroups.c', 'sampler/collector.c',
  'sampler/commands.c', 'sampler/counters.c',
  'sampler/descriptors.c', 'sampler/jits.c', 'sampler/objects.c', 'sampler/output.c',
  'sampler/pace.c', 'sampler/perf.c', 'sampler/poller.c', 'sampler/sampler.c', 'sampler/snapshot.c',
  'sampler/sources.c', 'sampler/wakers.c',
  'sampler/futexes.c', 'sampler/blockers.c', 'sampler/openers.c', 'sampler/socket_table.c',
  'sampler/connections.c', 'sampler/unread.c',
  'slow/marked.c', 'slow/members.c', 'slow/series.c', 'slow/sockets.c', 'slow/stalls.c',
  'slow/trail.c', 'slow/trigger.c', 'slow/watch.c',
  'tracefs/instance.c', 'tracefs/pages.c', 'tracefs/probes.c', 'tracefs/signs.c',
  'tracefs/source.c',
)

libelf = dependency('libelf', static: static)
if static and libelf.version() == '0.192'
  recorder_sources += files('libelf_gaps.c')
endif

# No analysis library, so that the recorder can go alone onto a production host.
recorder_needs = [
  common, zstd, traceevent,
  dependency('libtracefs', include_type: 'system', static: static),
  libelf,
  dependency('threads'),
]
subdir('bpf')
subdir('runtimes')
recorder_parts = declare_dependency(
  link_with: static_library('recorder', recorder_sources, dependencies: recorder_needs),
  dependencies: recorder_needs,
)
