core_sources += files(
  'caches.c',
  'confine.c',
  'helper.c',
  'inspector.c',
  'named.c',
  'process.c',
  'refusals.c',
  'report.c',
  'session.c',
  'tenants.c',
)
