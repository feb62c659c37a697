# Each is NAME.c, with seeds in corpus/NAME/ if it has any. tests/run builds and runs them.
foreach name : [
  'git_config',
  'config',
  'index',
  'patterns',
  'policy',
  'variant',
  'dns',
  'http',
  'network_rule',
  'shell',
  'socks',
  'sandbox',
  'complaint',
  'json_edit',
  'redact',
]
  executable(name, name + '.c', dependencies: review, link_args: '-fsanitize=fuzzer')
endforeach
