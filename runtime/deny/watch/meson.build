core_sources += files(
  'adoption.c',
  'aside.c',
  'git_config.c',
  'repair.c',
  'sentry.c',
  'survey.c',
  'vet.c',
)
