core_sources += files(
  'environment.c',
  'redact.c',
  'redact_git.c',
  'secret.c',
)
