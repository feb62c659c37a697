#include "sandbox/host/identity.h"

#include "base/path.h"
#include "deny/match/digest.h"
#include "tree/location.h"

static void add_number(uint64_t *sum, uint64_t number)
{
	*sum = digest(&number, sizeof(number), *sum);
}

static void add_text(uint64_t *sum, const char *text)
{
	*sum = digest_text(text ?: "", *sum + (text != NULL));
}

static void add_texts(uint64_t *sum, const string_list *texts)
{
	add_number(sum, texts->count);
	list_each(text, texts)
		add_text(sum, *text);
}

static void add_rules(uint64_t *sum, const rule_list *rules)
{
	add_number(sum, rules->count);
	list_each(rule, rules)
		add_text(sum, rule->text);
}

/* Grants of paths count by where they lead. Variables and the timeout belong to each command. */
static void add_policy(struct arena *arena, uint64_t *sum, struct policy policy)
{
	policy.readwrite_paths = policy.readonly_paths = policy.read_paths = (rule_list){ 0 };
	policy.env = (rule_list){ 0 };
	policy.limits.timeout_ms = 0;
	policy.history = (optional_bool){ 0 };
	const struct json *stated = json_write(arena, &policy_json, &policy);
	if (stated->count)
		add_text(sum, json_format(arena, stated, JSON_ONE_LINE).data);
}

/* A cache is no grant: one that the host makes later must not part a job from later commands. */
static void add_regions(uint64_t *sum, const struct sandbox *sandbox, bool are_caches)
{
	list_each(region, &sandbox->regions) {
		if ((region->kind == REGION_CACHE) != are_caches)
			continue;
		add_text(sum, region->path);
		add_text(sum, region->source);
		add_number(sum, region->kind * 2ULL + region->writable);
	}
}

uint64_t identity_of_grants(struct arena *arena, const struct sandbox *sandbox)
{
	const struct sandbox_request *request = &sandbox->request;
	const struct config *config = &sandbox->config;
	const struct policy_limits *limits = &sandbox->policy.limits;
	uint64_t sum = 0;

	add_text(&sum, PADDOCK_VERSION);
	add_text(&sum, config->agent.workspace);
	add_policy(arena, &sum, request->options);
	add_texts(&sum, &request->profiles);
	add_texts(&sum, &request->policy_files);
	add_regions(&sum, sandbox, false);
	list_each(exemption, &config->agent.exemptions) {
		add_text(&sum, exemption->path);
		add_number(&sum, exemption->writable);
	}
	list_each(device, &config->platform.devices)
		add_text(&sum, device->path);
	list_each(group, &config->process->user.additional_gids)
		add_number(&sum, *group);
	add_texts(&sum, &config->agent.sockets);
	add_number(&sum, limits->memory_bytes);
	add_number(&sum, limits->pids);
	add_number(&sum, limits->millicpus);
	return sum;
}

/* An output that no command could write anyway needs no rule, and so no tree of its own. */
static void add_outputs(struct arena *arena, uint64_t *sum, const struct sandbox *sandbox)
{
	const char *path;

	list_each(output, &sandbox->request.outputs)
		if (path_absolute(arena, (*output)->name, &path) == 0 &&
		    tree_is_writable_on_host(&sandbox->regions, location_find(arena, path).path))
			add_text(sum, path);
}

uint64_t identity_of_request(struct arena *arena, const struct sandbox *sandbox,
			     const struct identity_parts *parts)
{
	const struct agent_policy *agent = &sandbox->config.agent;
	uint64_t sum = sandbox->grants_key;

	add_regions(&sum, sandbox, true);
	add_text(&sum, sandbox->home);
	add_outputs(arena, &sum, sandbox);
	list_each(layer, &parts->layers->list)
		add_policy(arena, &sum, layer->policy);
	add_texts(&sum, &parts->layers->files);
	list_each(set, &agent->rule_sets) {
		add_number(&sum, set->access);
		add_rules(&sum, &set->patterns);
		add_rules(&sum, &set->paths);
	}
	list_each(set, &agent->outside_sets) {
		add_text(&sum, set->base);
		add_rules(&sum, &set->patterns);
	}
	list_each(secret, &agent->network.secrets)
		add_text(&sum, secret->placeholder);
	add_texts(&sum, &agent->reserved_directories);
	add_rules(&sum, parts->protected_paths);
	add_texts(&sum, parts->projects);
	list_each(file, parts->known_files) {
		add_text(&sum, file->path);
		add_number(&sum, (uint64_t)file->result);
		sum = digest(file->content.data, file->content.size, sum);
	}
	return sum;
}
