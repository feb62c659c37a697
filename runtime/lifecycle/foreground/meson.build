core_sources += files(
  'guard.c',
  'relay.c',
  'supervise.c',
)
