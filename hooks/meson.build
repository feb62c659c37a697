executable('paddock-audit', 'audit.c', dependencies: core, install: true)

# Not installed in hooks.d itself: auditing is for the administrator to turn on.
configure_file(
  input: 'paddock-audit.json.in',
  output: 'paddock-audit.json',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('datadir') / 'paddock' / 'engines',
)
