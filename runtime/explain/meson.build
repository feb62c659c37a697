core_sources += files(
  'error_line.c',
  'daemons.c',
  'diagnosis.c',
  'grant.c',
  'logins.c',
  'masked.c',
  'placeholders.c',
  'settings.c',
  'sockets.c',
  'trace.c',
  'verdict.c',
  'collector.c',
)
