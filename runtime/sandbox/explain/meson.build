core_sources += files(
  'complaint.c',
  'diagnosis.c',
  'verdict.c',
  'witness.c',
)
