#include "sandbox/host/tool_files.h"

#include <ctype.h>

#include "base/text.h"

/* clang-format off */
const struct tool_file tool_files_of_home[] = {
	{ SETTINGS_GIT,     ".gitconfig",                 "GIT_CONFIG_GLOBAL", "" },
	{ SETTINGS_GIT,     ".config/git/config",         "XDG_CONFIG_HOME", "git/config" },
	{ SETTINGS_NPM,     ".npmrc",                     "npm_config_userconfig", "" },
	{ SETTINGS_NPM,     NULL,                         "NPM_CONFIG_USERCONFIG", "" },
	{ SETTINGS_NPM,     ".config/pnpm/rc",            "XDG_CONFIG_HOME", "pnpm/rc" },
	{ SETTINGS_NPM,     ".config/pnpm/auth.ini",      "XDG_CONFIG_HOME", "pnpm/auth.ini" },
	{ SETTINGS_NESTED,  ".config/pnpm/config.yaml",   "XDG_CONFIG_HOME", "pnpm/config.yaml" },
	{ SETTINGS_FLAT,    ".yarnrc" },
	{ SETTINGS_NESTED,  ".yarnrc.yml" },
	{ SETTINGS_NESTED,  ".bunfig.toml",               "XDG_CONFIG_HOME", ".bunfig.toml" },
	{ SETTINGS_XML,     ".m2/settings.xml" },
	{ SETTINGS_GRADLE,  ".gradle/gradle.properties",  "GRADLE_USER_HOME", "gradle.properties" },
	{ SETTINGS_NESTED,  ".terraformrc",               "TF_CLI_CONFIG_FILE", "" },
	{ SETTINGS_NESTED,  ".config/pip/pip.conf",       "XDG_CONFIG_HOME", "pip/pip.conf" },
	{ SETTINGS_NESTED,  ".pip/pip.conf",              "PIP_CONFIG_FILE", "" },
	{ SETTINGS_NESTED,  ".config/uv/uv.toml",         "XDG_CONFIG_HOME", "uv/uv.toml" },
	{ SETTINGS_NESTED,  ".condarc",                   "CONDARC", "" },
	{ SETTINGS_BUNDLER, ".bundle/config",             "BUNDLE_USER_CONFIG", "" },
	{ SETTINGS_XML,     ".nuget/NuGet/NuGet.Config" },
	{ SETTINGS_XML,     ".config/NuGet/NuGet.Config", "XDG_CONFIG_HOME", "NuGet/NuGet.Config" },
	{ 0 },
};

/* Each usual place costs every start a system call. */
const struct tool_file tool_files_of_system[] = {
	{ SETTINGS_GIT,    "etc/gitconfig",          "GIT_CONFIG_SYSTEM", "" },
	{ SETTINGS_NPM,    "etc/npmrc",              "npm_config_globalconfig", "" },
	{ SETTINGS_NPM,    "usr/etc/npmrc",          "NPM_CONFIG_GLOBALCONFIG", "" },
	{ SETTINGS_NPM,    "usr/local/etc/npmrc",    "NVM_BIN", "../etc/npmrc" },
	{ SETTINGS_NPM,    NULL,                     "npm_config_prefix", "etc/npmrc" },
	{ SETTINGS_NPM,    NULL,                     "NPM_CONFIG_PREFIX", "etc/npmrc" },
	{ SETTINGS_XML,    "etc/maven/settings.xml", "MAVEN_HOME", "conf/settings.xml" },
	{ SETTINGS_XML,    NULL,                     "M2_HOME", "conf/settings.xml" },
	{ SETTINGS_GRADLE, NULL,                     "GRADLE_HOME", "gradle.properties" },
	{ SETTINGS_NESTED, "etc/pip.conf",           "VIRTUAL_ENV", "pip.conf" },
	{ SETTINGS_NESTED, "etc/xdg/pip/pip.conf",   "CONDA_PREFIX", "pip.conf" },
	{ SETTINGS_NESTED, "etc/uv/uv.toml",         "UV_CONFIG_FILE", "" },
	{ SETTINGS_NESTED, "etc/xdg/uv/uv.toml" },
	{ SETTINGS_NESTED, "etc/conda/.condarc",     "CONDA_PREFIX", ".condarc" },
	{ SETTINGS_NESTED, "etc/conda/condarc",      "CONDA_EXE", "../../.condarc" },
	{ 0 },
};

const struct tool_file tool_files_of_project[] = {
	{ SETTINGS_NPM,     ".npmrc" },
	{ SETTINGS_FLAT,    ".yarnrc" },
	{ SETTINGS_NESTED,  ".yarnrc.yml" },
	{ SETTINGS_NESTED,  "bunfig.toml" },
	{ SETTINGS_GRADLE,  "gradle.properties" },
	{ SETTINGS_NESTED,  "pip.conf" },
	{ SETTINGS_NESTED,  ".pypirc" },
	{ SETTINGS_NESTED,  "uv.toml" },
	{ SETTINGS_NESTED,  ".condarc" },
	{ SETTINGS_BUNDLER, ".bundle", .below = "config" },
	{ SETTINGS_XML,     "nuget.config" },
	{ SETTINGS_XML,     "NuGet.config" },
	{ SETTINGS_XML,     "NuGet.Config" },
	{ 0 },
};

/* A part of a file's name or variable, and the words that tell of its use. */
static const struct pair readers[] = {
	{ "git",       "git gitconfig" },
	{ "npm",       "npm npx pnpm yarn bun npmrc" },
	{ "yarn",      "yarn yarnrc" },
	{ "bunfig",    "bun bunx bunfig" },
	{ ".m2",       "mvn mvnw maven Maven m2" },
	{ "gradle",    "gradle gradlew Gradle" },
	{ "terraform", "terraform terraformrc tofu" },
	{ "pip",       "pip pip3 pipx" },
	{ "uv",        "uv uvx" },
	{ "conda",     "conda condarc mamba micromamba" },
	{ "bundle",    "bundle bundler" },
	{ "nuget",     "dotnet nuget NuGet" },
};
/* clang-format on */

static bool has_word(struct bytes text, const char *word, size_t length)
{
	const char *end = text.data + text.size;

	for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), word, length)); at++)
		if ((at == text.data || !isalnum((uint8_t)at[-1])) &&
		    (at + length == end || !isalnum((uint8_t)at[length])))
			return true;
	return false;
}

static bool has_word_among(struct bytes text, const char *words)
{
	for (size_t length; *words && text.size; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		if (has_word(text, words, length))
			return true;
	}
	return false;
}

bool tool_file_is_named(const struct tool_file *file, struct bytes text)
{
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (strcasestr(file->name ?: file->variable, readers[i].key))
			return has_word_among(text, readers[i].value);
	return false;
}
