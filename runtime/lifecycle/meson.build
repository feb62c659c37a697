core_sources += files(
  'keeper.c',
  'keeper_process.c',
)
