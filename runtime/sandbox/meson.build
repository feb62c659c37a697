# Each profile becomes { "NAME", "TEXT" } in a C table.
profile_entries = []
foreach name : ['claude', 'codex', 'cursor']
  text = import('fs').read(meson.project_source_root() / 'contrib/profiles' / name + '.json')
  quoted = text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  profile_entries += '{ "' + name + '", "' + quoted + '" },'
endforeach
configure_file(input: 'profiles.inc.in', output: 'profiles.inc',
  configuration: { 'entries': '\n'.join(profile_entries) },
)

core_sources += files(
  'annotations.c',
  'cache_layers.c',
  'caches.c',
  'defaults.c',
  'drives.c',
  'environment.c',
  'git.c',
  'git_config.c',
  'git_index.c',
  'git_split_index.c',
  'grants.c',
  'host.c',
  'layers.c',
  'location.c',
  'merge.c',
  'neighbours.c',
  'permissions.c',
  'profiles.c',
  'redact.c',
  'redact_git.c',
  'repository.c',
  'rules.c',
  'sandbox.c',
  'seatbelt.c',
  'seatbelt_filter.c',
  'secret.c',
  'sockets.c',
  'storage.c',
  'system_files.c',
  'tool_settings.c',
  'tree.c',
  'trust.c',
  'user.c',
)
subdir('explain')
