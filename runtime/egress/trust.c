#include "egress/trust.h"

#include <sys/param.h>

#include "base/inputs.h"
#include "base/path.h"
#include "base/text.h"

#define BUNDLE_PATH SUPPLIED_DIRECTORY "/certificates.pem"
#define EXTRA_PATH SUPPLIED_DIRECTORY "/extra-certificates.pem"
#define EXTRA_VARIABLE "NODE_EXTRA_CA_CERTS"
#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"
#define FILE_SETTINGS "cafile caFilePath httpsCaFilePath cert sslcainfo ssl_verify"
#define PEM_COLUMNS 64
#define STORE_SIZE_MAX ((size_t)16 << 20)

const char *const trust_system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
	NULL,
};

/* Each names a file that takes the place of the system's. */
static const struct {
	const char *name;
	bool is_needed; /* otherwise its client is served by another, unless it is set */
} bundle_variables[] = {
	{ .name = "SSL_CERT_FILE", .is_needed = true },
	{ .name = "CURL_CA_BUNDLE", .is_needed = true },
	{ .name = "GIT_SSL_CAINFO", .is_needed = true },
	{ .name = "REQUESTS_CA_BUNDLE", .is_needed = true },
	{ .name = "AWS_CA_BUNDLE", .is_needed = true },
	{ .name = "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", .is_needed = true },
	{ .name = "CARGO_HTTP_CAINFO", .is_needed = true },
	{ .name = "DENO_CERT", .is_needed = true },
	{ .name = "HTTPLIB2_CA_CERTS", .is_needed = true },
	{ .name = "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE" },
	{ .name = "CODEX_CA_CERTIFICATE" },
	{ .name = "NIX_SSL_CERT_FILE" },
	{ .name = "NPM_CONFIG_CAFILE" },
	{ .name = "npm_config_cafile" },
	{ .name = "PIP_CERT" },
};

struct trust_search {
	struct arena *arena;
	const struct config *config;
	const struct mount_tree *tree;
	string_list seen; /* the files that have been read */
};

string_list trust_certificates(struct arena *arena, const char *pem)
{
	string_list found = { 0 };

	for (const char *end; (pem = strstr(pem, BEGIN)); pem = end) {
		pem += strlen(BEGIN);
		end = strchrnul(pem, '-');
		if (text_after(end, END))
			list_push(arena, &found, arena_copy(arena, pem, (size_t)(end - pem)));
	}
	return found;
}

const char *trust_pem(struct arena *arena, const char *base64)
{
	string_list lines = { 0 };

	for (size_t at = 0, length = strlen(base64); at < length; at += PEM_COLUMNS)
		list_push(arena, &lines,
			  arena_copy(arena, base64 + at, MIN(length - at, PEM_COLUMNS)));
	return arena_printf(arena, BEGIN "\n%s\n" END "\n", text_join(arena, &lines, "\n"));
}

bool trust_is_keystore(struct bytes content)
{
	return content.size >= sizeof(KEYSTORE_START) &&
	       memcmp(content.data, KEYSTORE_START, sizeof(KEYSTORE_START) - 1) == 0;
}

static const char *variable(const struct trust_search *search, const char *name)
{
	input_note(INPUT_VARIABLE, name);
	return search->config->process ? env_lookup(&search->config->process->env, name) : NULL;
}

/* Returns where the container has the file, or NULL if it has none or that has been read. */
static const char *read_once(struct trust_search *search, const char *path, struct bytes *content)
{
	struct arena *arena = search->arena;

	if (!path || *path != '/')
		return NULL;
	const struct location found = mount_tree_resolve(arena, search->tree, path);
	const char *on_host = mount_tree_host_path(arena, search->tree, found.path);
	if (found.type != S_IFREG || !on_host || string_list_has(&search->seen, found.path) ||
	    location_read(arena, on_host, STORE_SIZE_MAX, content) < 0)
		return NULL;
	list_push(arena, &search->seen, found.path);
	return found.path;
}

/*
 * A variable may name any file, such as a denied one with a key in it, so only certificates are
 * taken. Each is taken once: clients spend most of their start on parsing these.
 */
static const char *add_certificates(struct trust_search *search, const char *path,
				    struct map *taken, string_list *pem)
{
	struct bytes content;
	const char *found = read_once(search, path, &content);
	const string_list certificates =
		trust_certificates(search->arena, found ? content.data : "");

	list_each(text, &certificates) {
		if (map_get_text(taken, *text))
			continue;
		map_put_text(taken, *text, (void *)*text);
		list_push(search->arena, pem,
			  arena_printf(search->arena, BEGIN "%s" END "\n", *text));
	}
	return found;
}

static void supply_pem(struct arena *arena, const char *path, const string_list *pem,
		       supplied_file_list *files)
{
	list_push(arena, files,
		  { .path = path,
		    .content = bytes_of(arena, text_join(arena, pem, "")),
		    .trust = TRUST_PEM });
}

/* The files that npm's, Yarn's, pip's, git's and conda's settings name. Their copies are supplied.
 */
static string_list paths_in_settings(struct arena *arena, const supplied_file_list *files)
{
	string_list paths = { 0 };

	list_each(file, files) {
		if (!file->is_redacted || file->live)
			continue;
		const string_list lines = text_split(arena, file->content.data, "\r\n");
		list_each(line, &lines) {
			const string_list words = text_split(arena, *line, " \t=:\"'");
			if (words.count == 2 && text_is_among(words.items[0], FILE_SETTINGS))
				list_push(arena, &paths, words.items[1]);
		}
	}
	return paths;
}

/* One that a package manager could update is left alone, as a mount would be in its way. */
static struct bytes supply_bundles(struct trust_search *search, supplied_file_list *files)
{
	CLEANUP(map_release) struct map taken = { 0 };
	string_list pem = { 0 };
	const string_list named = paths_in_settings(search->arena, files);
	string_list paths = { 0 };

	for (const char *const *path = trust_system_bundles; *path; path++)
		list_push(search->arena, &paths, *path);
	list_each(path, &named)
		list_push(search->arena, &paths, *path);
	list_each(path, &paths) {
		const char *found = add_certificates(search, *path, &taken, &pem);
		if (found && !mount_tree_source_of(search->tree, found)->writable)
			supply_pem(search->arena, found, &pem, files);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bundle_variables); i++)
		add_certificates(search, variable(search, bundle_variables[i].name), &taken, &pem);
	supply_pem(search->arena, BUNDLE_PATH, &pem, files);
	return files->items[files->count - 1].content;
}

static void supply_extra(struct trust_search *search, supplied_file_list *files)
{
	CLEANUP(map_release) struct map taken = { 0 };
	string_list pem = { 0 };

	search->seen = (string_list){ 0 };
	add_certificates(search, variable(search, EXTRA_VARIABLE), &taken, &pem);
	supply_pem(search->arena, EXTRA_PATH, &pem, files);
}

/* The system's, and those of the Javas that JAVA_HOME and PATH name. */
static string_list keystore_paths(struct trust_search *search)
{
	struct arena *arena = search->arena;
	const string_list directories = text_split(arena, variable(search, "PATH") ?: "", ":");
	string_list paths =
		text_split(arena, "/etc/ssl/certs/java/cacerts /etc/pki/java/cacerts", " ");
	string_list homes = text_split(arena, variable(search, "JAVA_HOME") ?: "", ":");

	list_each(directory, &directories) {
		const struct location java = mount_tree_resolve(
			arena, search->tree, arena_printf(arena, "/%s/java", *directory));
		if (java.type == S_IFREG)
			list_push(arena, &homes, path_parent(arena, path_parent(arena, java.path)));
	}
	list_each(home, &homes) {
		list_push(arena, &paths, arena_printf(arena, "%s/lib/security/cacerts", *home));
		list_push(arena, &paths, arena_printf(arena, "%s/jre/lib/security/cacerts", *home));
	}
	return paths;
}

/* JAVA_TOOL_OPTIONS could name a store, but every Java then says so on its error output. */
static void supply_keystores(struct trust_search *search, struct bytes bundle,
			     supplied_file_list *files)
{
	const char *workspace = search->config->agent.workspace;
	const string_list paths = keystore_paths(search);
	struct bytes content;

	list_each(path, &paths) {
		const char *found = read_once(search, *path, &content);
		if (!found || (workspace && path_below(found, workspace)) ||
		    !text_equal(path_name(found), "cacerts"))
			continue;
		list_push(search->arena, files,
			  { .path = found,
			    .content = trust_is_keystore(content) ? content : bundle,
			    .trust = TRUST_KEYSTORE });
	}
}

void trust_supply(struct arena *arena, const struct config *config, const struct mount_tree *tree,
		  supplied_file_list *files)
{
	struct trust_search search = { .arena = arena, .config = config, .tree = tree };

	supply_keystores(&search, supply_bundles(&search, files), files);
	supply_extra(&search, files);
}

void trust_set_environment(struct arena *arena, string_list *env)
{
	for (size_t i = 0; i < ARRAY_SIZE(bundle_variables); i++)
		if (bundle_variables[i].is_needed || env_lookup(env, bundle_variables[i].name))
			env_set(arena, env, bundle_variables[i].name, BUNDLE_PATH);
	env_set(arena, env, EXTRA_VARIABLE, EXTRA_PATH);
}
