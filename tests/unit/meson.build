cmocka = dependency('cmocka', required: get_option('tests'), disabler: true)

foreach name : [
  'base',
]
  test(name, executable(name, name + '.c', dependencies: [core, cmocka]), timeout: 120)
endforeach
