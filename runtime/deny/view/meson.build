# Only the headers: the library is loaded on first use.
core_dependencies += dependency('fuse3', version: '>= 3.14').partial_dependency(compile_args: true)

core_sources += files(
  'attributes.c',
  'binds.c',
  'cache.c',
  'caller.c',
  'content.c',
  'guard.c',
  'handle.c',
  'host.c',
  'hub.c',
  'work_queue.c',
  'layer.c',
  'layer_names.c',
  'libfuse.c',
  'locks.c',
  'lookup.c',
  'masks.c',
  'mount.c',
  'naming.c',
  'node.c',
  'replay.c',
  'prefetch.c',
  'roots.c',
  'server.c',
  'sharing.c',
)
