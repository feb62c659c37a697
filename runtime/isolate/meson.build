core_sources += files(
  'namespaces.c',
  'network.c',
  'users.c',
)
