core_sources += files(
  'broker.c',
  'caller.c',
  'filters.c',
  'peers.c',
  'serve.c',
)
