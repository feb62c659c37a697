core_sources += files(
  'agent_profile.c',
  'attributes.c',
  'compact.c',
  'compile.c',
  'credentials.c',
  'derive.c',
  'filter.c',
  'landlock.c',
)
subdir('broker')
