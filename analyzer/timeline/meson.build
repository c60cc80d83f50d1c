stage_sources += files(
  'builder.c', 'cgroups.c', 'checks.c', 'disks.c', 'host.c', 'identity.c', 'interrupts.c', 'lives.c', 'marks.c', 'network.c',
  'connections.c', 'endpoints.c', 'feed.c', 'full_names.c', 'patches.c', 'peers.c',
  'pickups.c', 'sockets.c', 'spots.c', 'states.c', 'timeline.c',
  'track.c', 'trust.c', 'wakers.c',
)
