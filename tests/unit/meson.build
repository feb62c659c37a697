cmocka = dependency('cmocka', required: get_option('tests'), disabler: true)

foreach name : [
  'base',
  'filter',
  'cgroup',
  'git_config',
  'map',
  'config',
  'json',
  'plan',
  'policy',
  'state',
  'network_rules',
  'network_wire',
  'sandbox',
]
  program = executable(name, name + '.c',
    c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    dependencies: [core, cmocka],
  )
  test(name, program, timeout: 120)
endforeach
