# A target stands in for these functions, which would reach outside it.
runs_commands = ['capture_run', 'program_find_paddock']
wrapped = {
  'diagnosis': ['storage_find'],
  'filter_cache': ['place_runtime'],
  'harness_settings': ['wildcards_expand', 'program_find_self'],
  'hook': runs_commands + ['storage_find', 'passage_open'],
  'inspector': ['visit_run'],
  'mcp': runs_commands,
  'model': runs_commands + ['endpoint_post'],
  'mount_options': ['memo_get', 'memo_put'],
  'mount_table': ['file_read', 'memo_get', 'memo_put'],
  'netlink': ['socket'],
  'proc_stat': ['open64'],
}

# Each is NAME.c, with seeds in corpus/NAME/ if it has any. tests/run builds and runs them.
foreach name : [
  'agent_filter',
  'cgroup_files',
  'error_line',
  'config',
  'diagnosis',
  'dns',
  'dotenv',
  'echo',
  'filter_cache',
  'git_config',
  'harness_settings',
  'history',
  'hook',
  'http',
  'index',
  'inspector',
  'json',
  'json_edit',
  'helper',
  'mcp',
  'model',
  'mount_options',
  'mount_table',
  'netlink',
  'network_rule',
  'patch',
  'patterns',
  'policy',
  'proc_stat',
  'redact',
  'request',
  'request_rule',
  'sandbox',
  'secret_text',
  'shell',
  'socks',
  'state',
  'tool_patch',
  'trust',
  'values',
  'variant',
]
  link_args = ['-fsanitize=fuzzer']
  foreach function : wrapped.get(name, [])
    link_args += '-Wl,--wrap=' + function
  endforeach
  executable(name, name + '.c', dependencies: agent, link_args: link_args)
endforeach
