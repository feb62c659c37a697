core_sources += files(
  'commands.c',
  'features.c',
  'options.c',
  'plan.c',
  'policy_options.c',
  'sandbox.c',
  'spec.c',
  'trust.c',
)
