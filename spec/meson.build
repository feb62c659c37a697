core_sources += files(
  'denial.c',
  'fields.c',
  'json.c',
  'json_format.c',
  'json_tree.c',
  'value.c',
)
