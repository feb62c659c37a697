core_sources += files(
  'kept.c',
  'server.c',
)
