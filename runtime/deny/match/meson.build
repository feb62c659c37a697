core_sources += files(
  'digest.c',
  'glob.c',
  'host_mounts.c',
  'ignore_file.c',
  'layout.c',
  'name_tree.c',
  'pattern.c',
  'presence.c',
  'rules.c',
  'scope.c',
  'site.c',
  'spelling.c',
)
